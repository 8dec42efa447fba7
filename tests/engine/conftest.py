import pytest

from cleargrad import Value as V


@pytest.fixture
def gradient():
    def by_backward(f, *numbers):
        values = [V(number) for number in numbers]
        f(*values).backward()
        return [value.grad for value in values]

    return by_backward
