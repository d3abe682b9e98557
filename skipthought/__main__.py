from skipthought.cli.options import main

if __name__ == "__main__":
    main(prog_name="skipthought")
