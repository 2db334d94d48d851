import asyncio
from concurrent.futures import ThreadPoolExecutor

from revoir.system.files import look_once_a_turn, state_of, write_private


def test_an_event_loop_sees_a_change_in_its_next_turn_and_other_threads_at_once(tmp_path):
    path = tmp_path / "token"

    async def look():
        look_once_a_turn(asyncio.get_running_loop().call_soon)
        assert state_of(path) is None
        write_private(path, b"new")
        assert state_of(path) is None
        assert threads.submit(state_of, path).result() is not None
        await asyncio.sleep(0)
        assert state_of(path) is not None

    with ThreadPoolExecutor(2) as threads:
        threads.submit(asyncio.run, look()).result()
