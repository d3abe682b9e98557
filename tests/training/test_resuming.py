"""A resumed run starts from the settings that it saved."""

import pytest
import yaml

import skipthought
from skipthought import UserError
from tests import toy

GIVEN = {"data.corpus": toy.ROOT / "data" / "prose", "embedding.size": 4, "model.word_share": 1}
FIRST = {"train.learning_rate": 0.004, "train.max_epochs": 6, "embedding.init": "word2vec"}


def saved(run):
    return yaml.safe_load((run / "config.yaml").read_text())


@pytest.mark.parametrize("config", [None, "search", "skip-thought", {"train.dropout": 0.1}])
def test_a_saved_setting_stays_unless_the_command_names_it(tmp_path, config):
    skipthought.train(config, tmp_path, overrides={**GIVEN, **FIRST})
    before = saved(tmp_path)
    assert (before["train"]["learning_rate"], before["train"]["max_epochs"]) == (0.004, 6)
    skipthought.train(config, tmp_path, overrides=GIVEN)
    assert saved(tmp_path) == before
    skipthought.train(config, tmp_path, overrides={**GIVEN, "train.learning_rate": 0.002})
    assert saved(tmp_path) == {**before, "train": {**before["train"], "learning_rate": 0.002}}


def test_another_recipe_is_refused(tmp_path):
    skipthought.train("search", tmp_path, overrides=GIVEN)
    with pytest.raises(UserError, match="model.hidden_size is 512 there and 384 here"):
        skipthought.train("distilled", tmp_path, overrides=GIVEN)
