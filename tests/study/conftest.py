import pytest

from tests.support.counting import Counting


@pytest.fixture(scope="module")
def counting(tiny_model):
    return Counting(tiny_model("llama"))
