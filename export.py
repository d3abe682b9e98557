"""The same as `skipthought export`."""

from skipthought.cli import export

if __name__ == "__main__":
    export()
