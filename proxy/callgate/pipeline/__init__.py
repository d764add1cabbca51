"""One exchange from start to end, for every dialect, streamed or plain."""
