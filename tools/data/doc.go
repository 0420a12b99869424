// Package data lets an agent query files and databases with SQL, and never
// change them.
//
// CSV, TSV, JSON, JSON Lines, Parquet files and workbooks become tables of one DuckDB
// database. SQLite files and PostgreSQL and MySQL servers are further databases.
// Files are read as people save them, every value is checked, and what had to
// be assumed is told to both the user and the model.
//
// Each question sees the files as they are then. A query that runs but probably
// misleads, such as a sum over rows that a join has repeated, gets a note.
//
// Queries on files run in a confined copy of the program, which this package
// starts by itself. It needs cgo.
//
// # Sources
//
// A file that is named must be readable, while one in a folder is left out with a
// note. In a folder, hidden files, reckon-out, .txt and .log are not tables. A
// .json file that is invalid or holds no table is still a document.
//
// A file in a folder, or a document that a pattern matches, is also left out if it
// seems to hold secrets. That is so if its name or its subfolder's ends in
// credentials, secrets or passwords, or if package redact finds a password or a key
// in its text or its tables. CSV and JSON files of up to 256 KiB are searched as
// text, and other plain text of up to 16 MiB. Tables of every format are searched
// as they were read, once for each version of the file: all of one with up to 1,000
// rows, and of a longer one the first 1,000 values under a name such as password.
// Name such a file to use it. Package documents searches Word and PDF files.
//
// A pattern fails if it matches a file of secrets and its other files lack half of
// that file's columns, or one with a name such as password. In any source, a column
// whose samples show a secret is described without them.
//
// A table is named NAME, or after its file: "Sales 2024.csv" is Sales_2024. Sheets
// are file_sheet, unless only one has more than one column: that one takes the name
// of the file. A query may also use a file's or a sheet's own name in double
// quotes.
//
// The files of a pattern are stacked by column name, and a last column, file, says
// where each row came from. A column that some files lack is NULL there, with a
// note. If one file cannot be read, none is used.
//
// A query that joins files with SQLite tables is in DuckDB's dialect, and first
// copies the tables that it names. Where two tables share a name, shop_orders is
// orders of shop.db.
//
// A server on another machine must have TLS and a certificate that can be verified,
// unless sslmode (PostgreSQL) or tls (MySQL) says otherwise. A MySQL URL takes tls
// (true, false, skip-verify or preferred), ssl-ca, socket, user and password.
//
// Imports are kept as Parquet. A new version of a file replaces the old one, and
// what has been unused for a week is removed by the next [Open]. A file that has
// gone is left out, with a note, until it is back.
//
// # Finding the tables
//
// A sheet or a CSV file is split into blocks, at empty columns and wherever a new
// header starts. Each block is a table. A range that the workbook declares as a
// table is taken as it is.
//
// The first of the large tables takes the name of the file or the sheet. The others
// add their title or a number.
//
//   - Titles, comments and hidden rows above the header; units, column numbers or
//     the details of a series below it; footers; empty rows: left out, with a note
//     that gives the line.
//   - The same header again: more of the same table, with a note; under a new
//     title, another table.
//   - Several header rows; a pivot of pandas or Excel: names such as "Units 2023",
//     where the last row alone would not tell the columns apart. A label that
//     stands once for a group of rows is repeated, with a note.
//   - No header: columns column_1, column_2, …, with a note. In a table of nothing
//     but words, the first row is the header.
//   - A log: one column, line.
//   - A row with too few or too many values; a stray quotation mark: kept, with a
//     note.
//   - Hidden rows and sheets; formulas without a result: included, and NULL, each
//     with a note.
//   - Cells merged down rows: text, and a whole number that starts its row, is
//     repeated; any other number counts once; each with a note.
//
// The table NAME_cells has every cell as it is written: row, col and value, and for
// a workbook comment, cell (such as B7) and sheet. Every workbook has one, and so
// has a CSV file of which something was left out. Of a long CSV file it has the
// first 60,000 cells, and the lines at the ends of each table.
//
// # Totals
//
// A row is a total if it equals the sum of other rows, and the digits of that sum
// and the row's label together rule out chance. A row called Total needs few digits
// or none; a row with an ordinary name needs about four.
//
//   - Totals that end a table are left out, and a note quotes them. One that only
//     its amounts show to be a total is moved to NAME_totals, and the note says so.
//   - A first or last row with an ordinary name must sum three rows, or add up in two
//     columns. Otherwise it is kept, with a note.
//   - Subtotals below or above their rows, a total on top, and a category such as
//     the sex "Total": moved to the table NAME_totals, with a note. If only the
//     subtotals named their groups, the table gets a column part_of with those names.
//   - Subtotals with ordinary names must cover every row.
//   - An aggregate of some rows among others, such as EU27 among countries:
//     moved to NAME_totals, with all its rows if it has one for each year. The four
//     largest of up to 300 names, in up to 50,000 rows, are tried. Their parts must
//     stand together or, among up to 40 names, add up in enough columns or years to
//     rule out chance. Unless it is named like a group of countries, it needs ten
//     parts that are not numbered as invoices are, or six that add up in three
//     columns or years.
//   - Such a row that has fewer parts, or that is named like a group of countries
//     and is no sum: kept, with a note.
//   - A row with an ordinary name is kept, with a note, if it looks like a payment
//     or a line of a journal: it has a date, an id, a second label, or a word such
//     as Refund or Salary. A last row that is set apart or called a balance is left out.
//   - Rows such as World or Net income that are no sum of others: kept, with a note.
//   - A row called Total that does not add up: kept, with a note. A last one is left
//     out if it is also out of shape.
//   - In a table of more than 1,048,576 rows, only the first and last rows can be
//     totals. Others that look like totals get a note.
//
// # Separators and encodings
//
//   - Commas, semicolons, tabs or bars; any line ends; a "sep=" line: found.
//   - UTF-8; UTF-16 with a byte-order mark: read.
//   - GBK, Big5, Shift JIS, EUC-KR, the Windows code pages: as declared or
//     detected, with a note.
//   - Delimited text, an HTML table or XML Spreadsheet 2003 that is named .xls:
//     read as what it is.
//
// # Values
//
//   - "1.234,5", "1,234.5", "1 234,5", "1'234.5", "(12)", "12-", "$12", "12 kg",
//     "12%": numbers, with a note. "12%" is 12, and "$ -" is 0.
//   - Footnote marks and flags: "42³", "7*", "5 [1]", "9.5 p": numbers, with a
//     note; a column NAME_text has them as written.
//   - "00123", "+15551234567", "1E5", C536379 among whole numbers; IP addresses:
//     the column is text.
//   - NA, null, "-", "#DIV/0!", and the marks of statistics offices, such as ":",
//     ".." and "[x]": NULL among numbers and dates, text among text.
//   - Up to 1 in 20 values, or a single one, that do not fit their column: NULL,
//     with a note; NAME_text has them as written. With more, the column is text.
//   - "2024-01-31", "31/01/2024", "1/31/24 8:26 PM", "31.01.2024": dates and times.
//     A time with a zone is converted to UTC.
//   - "31 Jan 2024", "5. März 2024", "7 de enero de 2024": dates. Month names may
//     be English, German, French, Spanish, Italian, Portuguese, Dutch,
//     Scandinavian, Polish or Russian.
//   - "2024年1月31日", "令和6年1月31日", "2024년 1월 31일", "2024. 1. 31.": dates.
//   - "Jan 2024", "2024年1月": the first of the month, with a note.
//   - Years of two digits: 1969 to 2039, with a note. One from "40" to "68" could
//     be in either century, so its column is kept as text.
//   - "02/01/2024" throughout; "1.234" throughout a file with semicolons: decided
//     by the table's other columns, or else kept as text with a note that names the
//     cause.
//   - "$1.200" throughout: 1200 if the column has such as "$950", or only round
//     amounts; 1.2 if other columns of money have decimal points; or else text.
//   - Spaces around a value, no-break spaces, accents stored apart: normalised.
//     Strings in JSON keep their spaces.
//   - North and north in one column: kept, with a note.
//   - NaN and Infinity in JSON, as Python writes them: NULL and text, with a note.
//   - JSON by column, as pandas' to_json writes by default: a table, with the index
//     as key and a note.
//   - Nested objects and arrays: a JSON column: "address->>'city'".
//   - Formats in a workbook: the value, not its look, so 12% is 0.12; dates are
//     dates, and "00000" keeps its zeros.
//   - Comments on cells: the first three in a note, and all in NAME_cells.
//
// # Numbers
//
//   - Whole numbers: INTEGER up to 9 digits, then BIGINT.
//   - Fractions of up to four places: DECIMAL, so money adds up to the cent.
//   - Longer fractions: DOUBLE, whose sums can be off in the last digits.
//   - Numbers of which those types would lose a digit: a wider DECIMAL, up to 38
//     digits.
//
// A query that overflows these types runs again on wider ones. It fails only past
// 64 bits for integers, or 38 digits for decimals.
//
// DuckDB by itself rounds to a column's places where the query does not ask for
// that. reckon finds each such step in the query's plan and does it in doubles.
// Other sums in the query stay exact unless they are the cause. So median(x) of 3.5
// and 4.0 is 3.75, where DuckDB gives 3.7. The same holds for mad, quantile_cont,
// fill and list_median, for a longer fraction beside the column in a UNION, CASE,
// COALESCE, list, lag or comparison, and for recursive queries.
//
// Where reckon cannot fix the query, the error says what to cast. A cast or round
// that the query has is left alone. So are the estimates of approx_quantile and
// SUMMARIZE, which have the column's places.
//
// # Queries that mislead
//
// These checks give no note when:
//
//   - the pattern is often meant: "count(*)" or a sum of flags after a join, a
//     looked-up price or duration that is added up for each sale, or a column
//     divided by a constant;
//   - DuckDB's parser cannot read the query, or the mistake is inside a view, in a
//     sum over a window, or in a subquery that depends on an outer one;
//   - only the rows after a join's first million repeat, or other spellings stand
//     beside the right one in a table of more than 50,000 rows;
//   - they have taken 3 seconds, or as long as the query if that is more.
//
// # What the model gets
//
// The tool's description lists each database with its dialect, tables, row counts,
// columns, types, keys, comments, notes and a few sample values. Dates have their
// range instead, and are marked if their last month is partial. In SQLite, a
// comment is one that ends a line of "CREATE TABLE". These samples are sent to the
// model before any query. The list takes at most 16,000 bytes and 200 columns a
// table. Beyond that it drops samples, comments, notes, types and columns in turn,
// and says how to look them up. Comments then come with the results from their
// tables. An SQL error comes with the columns or table names that would fix it.
//
// The input is sql and, where there are several, database. It can be left out if
// only one database has the tables that the query names. A result has columns,
// rows, truncated, notes, and the versions of the files that it read. Its values
// are:
//
//   - Integers and decimals: numbers with all their digits.
//   - NaN and infinity: strings.
//   - Dates and times: strings such as "2024-01-31 08:26:00+00".
//   - Binary: {"hex": "00ff"}.
//
// Code gets a whole result or an error, never a cut one. In Python,
// "await query_database.df(sql=…)" gives a DataFrame of any size from any database,
// through a Parquet file. An interval arrives as text.
//
// # Read-only
//
//   - files: DuckDB's parse tree must be one query, of reading nodes and listed
//     table functions. Extensions and other files are off, and the settings are
//     locked.
//   - SQLite: The file is opened read-only, with an authorizer that allows only
//     reading, and the statement must be one query. No -wal or -shm file is made
//     beside it.
//   - PostgreSQL: The server must accept the statement for a cursor. It runs in a
//     read-only transaction. A superuser steps down to pg_read_all_data (from
//     version 14), and so gets an error for a table with row security.
//   - MySQL: The server must accept the statement as a subquery, which rules out
//     "INTO OUTFILE". The session is read-only. LOAD_FILE is refused.
//
// EXPLAIN, PRAGMA and a server's SHOW are not queries. DuckDB's DESCRIBE, SUMMARIZE
// and "SHOW TABLES" work; its PIVOT needs an IN list, and "USING KEY" is refused.
// Each query on a server gets a new connection.
//
// # Fixed limits
//
//   - Memory of a query on files or SQLite: 2 GiB (Config.Memory). DuckDB spills to
//     disk at half of that, up to 20 GB. Only on Linux is a process killed for
//     going over.
//   - Queries at once: 4 on each database. Others wait, and say so; the wait does
//     not count against their time. A server's tokens get a fair share, and one
//     alone never takes the last place.
//   - Result for the model: 500 rows, 24 KB, 4,000 bytes a value; then truncated is
//     true.
//   - Result for code, as JSON: 1,000,000 rows, 16 MB.
//   - Table: 16,384 columns, 64 MB a row of CSV, 2,000 keys in JSON, 50 million
//     cells in a sheet.
//   - Tables in a sheet or a CSV file: 200; the rest is in NAME_cells.
//   - A sheet, unpacked: 4 GiB.
//
// JSON that has only arrays of plain values is not read as a table.
package data
