"""The same as `skipthought train`."""

from skipthought.cli import train

if __name__ == "__main__":
    train()
