"""Whole lines, numbers and names, through two stored translators of a toy grammar.

Format 5's reads words in lower case, and format 6's has its own subwords.
"""

import itertools
import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skipthought
from skipthought import Model, UserError
from skipthought.text.placeholders import PairTraits, numbers_differ
from tests import toy

BY_WORDS = toy.ROOT / "tests" / "stored" / "format-5" / "translator"
BY_SUBWORDS = toy.ROOT / "tests" / "stored" / "format-6" / "translator"
CASES = toy.ROOT / "tests" / "cases"
TWO = "The driver sells the car. The nurse buys the book tomorrow."
SENTENCES = ["Le chauffeur vend la voiture.", "L'infirmière achète le livre demain."]
THREE = (
    "Le boulanger nettoie la table. L'élève trouve le parapluie aujourd'hui. "
    "L'ingénieur veut l'ordinateur."
)


@pytest.fixture(scope="module", params=[BY_WORDS, BY_SUBWORDS], ids=["words", "subwords"])
def either(request):
    return skipthought.load(request.param)


@pytest.fixture(scope="module")
def model():
    return skipthought.load(BY_SUBWORDS)


def best(model, lines, **options):
    return [found[0].text for found in model.generate(lines, **options)]


@pytest.mark.parametrize("path, case", [(BY_WORDS, str.lower), (BY_SUBWORDS, str)])
def test_the_command_translates_every_sentence_on_a_line_for_each_line(path, case):
    lines = f"\n{(CASES / 'several-sentences.en').read_text()} \n"
    result = toy.run_command("generate", path, "-", input=lines)
    assert result.stdout == case(f"\n{' '.join(SENTENCES)}\n{THREE}\n\n") and not result.stderr


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"no_unknown": True},
        {"method": "beam", "no_unknown": True},
        {"method": "best-first"},
        {"method": "sample", "top_k": 1},
    ],
)
def test_unseen_numbers_come_through_whole(either, options):
    lines = (CASES / "unseen-numbers.en").read_text().splitlines()
    lines.append("The nurse buys parcel AB-12/7. The driver finds parcel 3.50.")
    first, second, third = best(either, lines, **options)
    assert first.lower() == "le chauffeur trouve le colis 48213."
    assert second.endswith(" le colis 70655.")
    assert "achète le colis AB-12/7. " in third and third.endswith("trouve le colis 3.50.")


def test_signs_groups_units_addresses_and_unseen_scripts_come_through_whole(either):
    wholes = ["-17", "-5 °C", "19,99 €", "$20", "50 %", "+49 30 1234567", "1 000", "25 km/h", "3"]
    wholes += ["info@example.org", "https://example.org/a?b=1", "👩‍👧", "李明", "иван"]
    wholes += ["@anna_k", "#holiday", "{name}", "final_report.pdf", "iPhone"]
    texts = best(either, [f"The driver finds parcel {whole}." for whole in wholes])
    assert [text.split(" colis ")[-1] for text in texts] == [f"{whole}." for whole in wholes]


def test_a_tab_ends_a_sentence_and_a_stray_carriage_return_is_named(model, tmp_path):
    (text,) = best(model, "The driver finds parcel 48213\tThe driver finds parcel 70655")
    assert text.count("chauffeur") == 2
    (tmp_path / "lines.txt").write_bytes(b"The car.\rThe car.\nThe car.\n")
    result = toy.run_command("generate", BY_SUBWORDS, tmp_path / "lines.txt", check=True)
    assert len(result.stdout.splitlines()) == 3 and "bare carriage return" in result.stderr


def test_a_double_name_stays_together(model):
    assert best(model, "The driver finds parcel Oyelaran-Żółć.")[0].endswith(" Oyelaran-Żółć.")


def test_a_number_that_is_there_twice_comes_through_twice(either):
    assert best(either, "The driver 77 finds parcel 77.")[0].count("77") == 2


def test_an_output_with_other_numbers_is_counted(model, capsys):
    best(model, "The driver finds parcel 48213.", prefix="500")
    assert "the numbers in 1 output differ" in capsys.readouterr().err
    assert not numbers_differ("3 Hunde für 1.250,50", "three dogs for 1,250.50")
    assert numbers_differ("3 Hunde", "3 3 dogs") and numbers_differ("3 Hunde", "5 dogs")
    assert numbers_differ("300 Hunde", "dogs")


def test_a_line_without_a_known_word_is_unchanged_and_a_raw_blank_stays_blank(either, capsys):
    lines = ["🙂", "---", "Иван пришёл.", "48213"]
    assert best(either, lines) == lines
    assert "4 sentences had no word that the model knows" in capsys.readouterr().err
    assert best(either, ["", " "], raw=True) == ["", ""]


@toy.needs_tensorflow
def test_the_tensorflow_engine_splits_and_copies_too(model):
    (text,) = best(model, f"The driver finds parcel 48213. {TWO}", engine="tensorflow")
    assert text == " ".join(["Le chauffeur trouve le colis 48213.", *SENTENCES])


def test_a_name_that_the_model_leaves_out_is_put_back_and_counted(either, capsys):
    (text,) = best(either, "Zbigniew Żółć sells the car.")
    assert "Zbigniew Żółć" in text
    assert "the model left out 2 words" in capsys.readouterr().err


def test_subwords_write_no_placeholder_that_stands_for_nothing(model):
    options = {"prefix": "Le chauffeur trouve le colis", "max_length": 12}
    assert "⁇" in best(model, "The driver finds parcel.", raw=True, **options)[0]
    assert "⁇" not in best(model, "The driver finds parcel.", **options)[0]


def test_a_name_takes_the_place_of_the_unknown_word_in_its_own_case():
    written = ["the", "<unk>", "sat", "</s>"]
    untrained = Model(toy.random_bundle(target_words=toy.WORDS, attention=True))
    found = best(untrained, "the McCoy sat", allowed_tokens=lambda _, so_far: written[len(so_far)])
    assert found == ["the McCoy sat"]


def test_what_is_cut_at_either_end_is_counted(either, capsys):
    ((found,),) = either.generate(TWO, max_length=3)
    assert not found.finished
    assert "2 outputs cut at max_length (3 tokens)" in capsys.readouterr().err
    either.generate(["the car " * 30, "the car " * 501], max_length=2)
    log = capsys.readouterr().err
    assert "left out. First lines: 1." in log and "characters. First lines: 2." in log
    assert "1 sentence had more than the 50 tokens" in log and "1 sentence cut to the limit" in log


def test_raw_reads_a_line_whole_and_copies_nothing():
    lines = [TWO, "The driver finds parcel 48213."]
    whole, number = best(skipthought.load(BY_WORDS), lines, raw=True)
    assert whole.count(".") == 1 and number == "le chauffeur trouve le colis ⁇."
    with pytest.raises(UserError, match="raw applies only"):
        Model(toy.random_bundle()).generate("a", raw=True)


def test_a_lines_n_best_are_the_best_joinings_of_its_sentences(model):
    options = {"method": "beam", "n_best": 5}
    first, second = model.generate(TWO.replace(". ", ".|").split("|"), **options)
    ways = [(a.score + b.score, f"{a.text} {b.text}") for a, b in itertools.product(first, second)]
    (found,) = model.generate(TWO, **options)
    assert [each.text for each in found] == [text for _, text in sorted(ways, reverse=True)[:5]]


def test_a_prefix_begins_the_line_and_a_phrase_goes_to_the_sentence_that_it_fits(model):
    (text,) = best(model, TWO, method="beam", prefix="Le boulanger", phrases=["demain"])
    assert text.startswith("Le boulanger ") and text.endswith(SENTENCES[1])
    assert text.count("demain") == 1


def test_json_has_the_attention_of_each_sentence():
    printed = toy.run_command("generate", BY_SUBWORDS, "-", "--json", input=TWO).stdout
    (found,) = json.loads(printed)["hypotheses"]
    assert [each["text"] for each in found["sentences"]] == SENTENCES
    assert found["sentences"][1]["source_tokens"][:2] == ["␣The", "␣nurse"]


def test_a_copied_number_is_scored_as_training_read_it(model):
    targets = [f"Le chauffeur trouve le colis {number}." for number in (48213, 11111)]
    right, wrong = model.score(["The driver finds parcel 48213."] * 2, targets)
    assert right.log_prob > -1 and wrong.log_prob < -10


@settings(max_examples=40)
@given(st.lists(st.text(st.characters(whitelist_categories=[*"LNPS"]), min_size=1), max_size=4))
def test_subwords_join_to_the_text_again(model, words):
    tokenizer = model.runtime.members[0].lexicon.tokenizer
    text = unicodedata.normalize("NFC", " ".join([*words, "L'Élève\xa0? ␣ <0x41>"]))
    assert tokenizer.detokenize(tokenizer.tokenize(text)) == text


def test_pairs_that_summarise_are_neither_split_nor_copied_from():
    days = range(100, 130)
    summaries = [(f"It rained on day {day}. We stayed in.", "Rain.") for day in days]
    translations = [(f"It rained on day {day}. We left.", f"Regen {day}. Weg.") for day in days]
    assert PairTraits.of_pairs(summaries)[:2] == (False, False)
    assert PairTraits.of_pairs(translations)[:2] == (True, True)
    bundle = toy.random_bundle(target_words=toy.WORDS, attention=True)
    bundle.manifest.provenance["corpus"] = {"pair_traits": PairTraits.of_pairs(summaries)._asdict()}
    ((found,),) = Model(bundle).generate("The cat sat. The 77 sat.", no_unknown=True, max_length=3)
    assert len(found.source_tokens) == 8 and "77" not in found.text
