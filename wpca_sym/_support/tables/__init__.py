"""Read tables as spreadsheets and other languages save them. pandas parses them, and is imported only then.

`formats` opens a file by its ending. Text and sheets go through `records`, which finds the rows, `layout`,
which finds the header, and `delimited`, which calls pandas. Each format ends as a `table.Table`.
"""
