"""Read tables as spreadsheets and other languages save them.

`formats` opens a file by its ending. Text and sheets go through `records`, which finds the rows, `layout`,
which finds the header, and `delimited`, which parses the rest. Each format ends as a `table.Table`.

Text is not given to pandas. Importing it takes longer than fitting a small file, it is slow on wide tables,
and it neither tells a row's line nor refuses a short row.
"""
