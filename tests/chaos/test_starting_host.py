from concurrent.futures import ThreadPoolExecutor

from shunter.shared.errors import UnavailableError
from support.waiting import eventually


def test_a_host_that_is_still_starting_is_an_outage_and_not_a_missing_directory(stopped_stack):
    stack, outages = stopped_stack, set()

    def has_answered():
        try:
            assert stack.runtime.host.has_directory(str(stack.project))
        except UnavailableError as outage:
            outages.add(str(outage))
            return False
        return True

    stack.host.kill()
    with ThreadPoolExecutor() as pool:
        pool.submit(stack.host.start)
        eventually(has_answered, seconds=60)

    assert outages
