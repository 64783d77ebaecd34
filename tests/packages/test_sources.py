import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from farm.packages.sources import read_sources
from farm.records.errors import LabError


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


NAMES = st.sampled_from(
    ["index", "index-url", "extra-index-url", "find-links", "no-index", "pip", "url", "name", "default"]
)
TEXTS = st.sampled_from(["https://me:s3cret@a.test/", "http://[", "~nobody-at-all/wheels", "a=b", "%", ""])
TOML = st.recursive(
    (TEXTS | st.booleans() | st.just(1)).map(json.dumps),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.tuples(NAMES, inner).map(lambda entry: "{{{} = {}}}".format(*entry))
    ),
    max_leaves=3,
)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(
    st.dictionaries(NAMES, TEXTS, max_size=2),
    st.dictionaries(NAMES, TOML, max_size=2),
    st.dictionaries(st.sampled_from(["UV_INDEX", "UV_DEFAULT_INDEX", "UV_FIND_LINKS"]), TEXTS, max_size=1),
)
def test_any_settings_give_sources_or_an_error_without_their_passwords(tmp_path, pip, uv, variables):
    files = {"PIP_CONFIG_FILE": tmp_path / "pip.conf", "UV_CONFIG_FILE": tmp_path / "uv.toml"}
    files["PIP_CONFIG_FILE"].write_text("\n".join(["[global]", *map(" = ".join, pip.items())]))
    files["UV_CONFIG_FILE"].write_text("\n".join(map(" = ".join, uv.items())))
    try:
        sources = read_sources(variables | {name: str(path) for name, path in files.items()})
    except LabError as error:
        assert "pip or uv settings" in str(error) and "s3cret" not in str(error)
    else:
        assert all("://" in link for link in sources.find_links)


def test_uvs_variables_beat_its_files_and_both_beat_pip(tmp_path):
    (tmp_path / "uv").mkdir()
    (tmp_path / "uv/uv.toml").write_text(
        'index-url = "https://file.test/"\nallow-insecure-host = ["a.test"]\n[pip]\nno-index = true\n'
    )
    variables = {
        "XDG_CONFIG_HOME": str(tmp_path),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": "https://pip.test/",
        "PIP_EXTRA_INDEX_URL": "https://extra.test/",
        "PIP_TRUSTED_HOST": "b.test",
        "UV_INSECURE_HOST": "c.test",
        "UV_FIND_LINKS": "/my wheels,/more",
    }
    sources = read_sources(variables)
    assert (sources.index, sources.no_index) == ("https://file.test/", True)
    assert (sources.extra_indexes, sources.strategy) == (("https://extra.test/",), "unsafe-best-match")
    assert set(sources.trusted_hosts) == {"a.test", "b.test", "c.test"}
    assert sources.find_links == ("file:///my%20wheels", "file:///more")
    assert read_sources(variables | {"UV_INDEX_URL": "https://own.test/"}).index == "https://own.test/"
    assert read_sources(variables | {"UV_NO_CONFIG": "1"}).index == "https://pip.test/"
