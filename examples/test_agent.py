"""`distil_traffic` answers the SDK in process, so no request leaves the machine."""

import anthropic
import pytest


def chat(system_prompts):
    client, messages = anthropic.Anthropic(api_key="dummy"), []
    for turn, system in enumerate(system_prompts):
        messages.append({"role": "user", "content": f"Question {turn}?"})
        reply = client.messages.create(
            model="claude-sonnet-4-6", max_tokens=100, system=system, messages=messages
        )
        messages.append({"role": "assistant", "content": reply.content})


def test_a_fixed_system_prompt_keeps_the_prefix(distil_traffic):
    chat(["You are helpful."] * 3)
    distil_traffic.assert_prefix_stable()


def test_a_clock_in_the_system_prompt_does_not(distil_traffic):
    chat([f"You are helpful. It is 09:0{minute}." for minute in range(3)])
    with pytest.raises(AssertionError, match="system"):
        distil_traffic.assert_prefix_stable()
