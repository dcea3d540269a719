"""Turns HTML into readable text in another process, where a huge page cannot hold up other agents' calls."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache

from postern.errors import ServiceFailed
from postern.runtime import loop

MAX_SECONDS = 20
PROCESSES = 2


async def readable(html: bytes | str, url: str) -> str:
    pool = _pool()
    try:
        return await asyncio.get_running_loop().run_in_executor(pool, _extract, html, url)
    except BrokenProcessPool:
        if pool is _pool():
            _pool.cache_clear()
        raise ServiceFailed(f"The page could not be turned into text within {MAX_SECONDS} s.") from None


@cache
def _pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn"), _follow_the_worker)


@loop.on_stop
async def _end_the_pool() -> None:
    if _pool.cache_info().currsize:
        await asyncio.to_thread(_pool().shutdown)


def _follow_the_worker() -> None:
    def end_with_it() -> None:
        if worker := multiprocessing.parent_process():
            worker.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(5)
    threading.Thread(target=end_with_it, daemon=True).start()


def _extract(html: bytes | str, url: str) -> str:
    import trafilatura

    signal.alarm(MAX_SECONDS)  # Ends this process, even inside the parser's C code.
    try:
        if (tree := trafilatura.load_html(html)) is None:  # A fragment, or bare text that is served as HTML.
            html = f"<html><body>{html}" if isinstance(html, str) else b"<html><body>" + html
            tree = trafilatura.load_html(html)
        if tree is None:
            return ""
        options = {"include_links": True, "favor_recall": True, "include_comments": True}
        text = trafilatura.extract(html, url=url, output_format="markdown", **options)  # type: ignore[arg-type]
        title = " ".join((tree.findtext(".//title") or "").split())
        text = text or trafilatura.html2txt(html)
        return f"# {title}\n\n{text}" if title and title not in text[: len(title) + 10] else text
    finally:
        signal.alarm(0)
