import os
import shlex
import subprocess

from tests.support.command import FARM, farm


def test_bash_gets_a_completion_script_that_it_can_load(settings):
    script = f'eval "$({shlex.join(FARM)} --show-completion)"; complete -p farm'
    loaded = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert "-F _farm_completion farm" in loaded.stdout, loaded.stderr


def test_the_start_of_a_command_is_completed(settings):
    asked = {"_FARM_COMPLETE": "complete_bash", "COMP_WORDS": "farm sub", "COMP_CWORD": "1"}
    assert farm(env=os.environ | asked).stdout == "submit\n"
