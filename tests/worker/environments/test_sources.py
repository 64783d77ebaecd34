import os

import pytest

from farm.records.errors import LabError
from farm_worker.environments.sources import read_sources


def test_pips_variables_beat_its_files(tmp_path):
    config = tmp_path / "pip.conf"
    config.write_text(
        "[global]\nindex_url = https://a.test/\ncert = /ca.pem\nfind-links = /old\n"
        "[install]\nextra-index-url =\n  https://b.test/%41\n  https://c.test/\n"
    )
    sources = read_sources({"PIP_CONFIG_FILE": str(config), "PIP_FIND_LINKS": "/new", "UV_NO_CONFIG": "1"})
    assert (sources.index, sources.certificates) == ("https://a.test/", "/ca.pem")
    assert sources.extra_indexes == ("https://b.test/%41", "https://c.test/")
    assert sources.find_links == ("file:///new",)


def test_uvs_named_indexes_keep_their_credentials_and_hide_public_packages(tmp_path):
    config = tmp_path / "uv.toml"
    config.write_text(
        'index = [{name = "our-own", url = "https://a.test/"}, {url = "https://b.test/", default = true},'
        ' {url = "https://c.test/", explicit = true}, {url = "/wheels", format = "flat"}]'
    )
    sources = read_sources(
        {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": "https://pip.test/",
            "UV_CONFIG_FILE": str(config),
            "UV_INDEX": "https://d.test/",
            "UV_INDEX_OUR_OWN_USERNAME": "me",
            "UV_INDEX_OUR_OWN_PASSWORD": "p@ss",
        }
    )
    assert sources.index == "https://b.test/"
    assert sources.extra_indexes == ("https://d.test/", "https://me:p%40ss@a.test/")
    assert (sources.find_links, sources.strategy) == (("file:///wheels",), "first-index")


def test_a_broken_file_is_named_and_its_passwords_are_not(tmp_path):
    (tmp_path / "pip.conf").write_text("index-url = https://me:s3cret@a.test/")
    with pytest.raises(LabError, match=r"pip\.conf") as caught:
        read_sources({"PIP_CONFIG_FILE": str(tmp_path / "pip.conf")})
    assert "s3cret" not in str(caught.value)
