"""The HTTP server of `skipthought serve`."""
