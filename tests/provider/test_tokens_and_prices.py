import genai_prices
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distil.wire import tokens
from distil.wire.api import Api
from distil.wire.prices import PRICE_LISTS, listed_tiers, prices_for
from distil.wire.usage import Usage, as_reported, usage_of
from tests.provider.copy_prices import PRICED_ON, SELLERS, price_list, tiers_of

PIECES = [
    "\n",
    "\r",
    " ",
    "\t",
    "/",
    ".",
    "word",
    "É",
    "7",
    "190",
    "'s",
    "😀",
    "\ud83d",
    "<|endoftext|>",
    "\x0c",
]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), min_size=20, max_size=20))
def test_counting_by_line_equals_counting_at_once(texts):
    assert [tokens.count(text) for text in texts] == [len(tokens._encoder()(text)) for text in texts]


@given(st.lists(st.sampled_from([*PIECES[2:], " ", "\xa0", "\u0301"]), min_size=1).map("".join), st.randoms())
@settings(max_examples=30, deadline=None, derandomize=True)
def test_counting_a_long_line_by_word_equals_counting_at_once(text, random):
    words = [text[random.randrange(len(text)) :][:8] for _ in range(20)]
    line = " ".join(words * 500)
    assert tokens.count(line) == len(tokens._encoder()(line))


def test_known_counts():
    assert [tokens.count(text) for text in ("", "hello world", "1234567")] == [0, 2, 3]


def test_a_million_spaces():
    assert 0 < tokens.count(" " * 1_000_000) < 10_000


@pytest.mark.parametrize("size", [50_000, 100_000, 100_001, 300_000])
@pytest.mark.parametrize(
    ("api", "vendor", "model"),
    [
        (Api.ANTHROPIC, "anthropic", "claude-haiku-5-5"),
        (Api.RESPONSES, "openai", "gpt-5.6-sol"),
        (Api.CHAT, "openai", "gpt-4o"),
        (Api.GEMINI, "google", "gemini-3.1-pro-preview"),
    ],
)
def test_rates_give_the_price_that_genai_prices_gives(api, vendor, model, size):
    long = 300 if api is Api.ANTHROPIC else 0
    usage = genai_prices.Usage(
        input_tokens=size, cache_read_tokens=9000, cache_write_tokens=700, cache_write_1h_tokens=long
    )
    theirs = genai_prices.calc_price(usage, model, provider_id=vendor, genai_request_timestamp=PRICED_ON)
    assert prices_for(api, model).rates(size).input_cost(Usage(size, 9000, 700, long)) == pytest.approx(
        float(theirs.input_price)
    )


@pytest.mark.parametrize("seller", SELLERS)
def test_the_price_lists_are_up_to_date(seller):
    assert (PRICE_LISTS / f"{seller}.jsonl").read_bytes() == price_list(seller), "run `make prices`"


@pytest.mark.parametrize("seller", SELLERS)
def test_a_name_finds_the_model_that_genai_prices_finds(seller):
    ids = [model.id for model in SELLERS[seller].models][:: 20 if seller == "openrouter" else 1]
    spellings = ("{}", "{}-20251211", "us.{}-v1:0", "{}-Preview")
    for name in (*(spelling.format(each) for each in ids for spelling in spellings), "claude-sonnet-4-5"):
        model = SELLERS[seller].find_model(name, all_providers=list(SELLERS.values()))
        theirs = tiers_of(model.get_prices(PRICED_ON, {"speed": "fast"}), seller) if model else ()
        ours = listed_tiers(seller, name, fast=True)
        assert [(start, rates.input) for start, rates in ours] == [
            (start, rates.input / 1e6) for start, rates in theirs
        ], name


def test_a_model_with_no_price_says_whose_it_was_given():
    assert prices_for(Api.ANTHROPIC, "claude-next").model == "claude-opus-5-6"


@pytest.mark.parametrize("api", list(Api))
@pytest.mark.parametrize("usage", [Usage(), Usage(900, 0), Usage(900, 600, output=7)])
def test_a_usage_is_read_back_as_it_was_spelled(api, usage):
    assert usage_of(api, as_reported(api, usage)) == usage
