// Package python lets the model write Python that calls the agent's other tools.
//
// A script loops, filters and computes over tool results, and only what it
// prints returns to the model. It runs in real CPython, with whatever packages
// that has, in a process that has no network, sees only the files that it is
// given, and starts no other process. Each conversation has an
// interpreter of its own, so variables last from one script to the next.
//
// # What a script sees
//
//   - Tools: Each is an async function. It takes keywords or one dict. The model
//     sees typed signatures, made from Tool.Schema and Tool.ResultSchema.
//   - Names: A hyphen becomes _. A keyword or a builtin gets a trailing _: the tool
//     list is list_.
//   - Results: Python values, whole, with exact integers. A fraction is the nearest
//     float; query_database.df keeps decimals of more than 15 digits. A tool that
//     returns text gives a str. A tool's images stay out of the script, and the
//     model is told.
//   - Inputs: What JSON holds, and dates, sets, NumPy values and DataFrames. A
//     Decimal keeps all its digits. A DataFrame becomes a list of records, with its
//     index unless that only numbers the rows.
//   - DataFrames: "await tool.df(...)". A tool's table arrives as Parquet; any
//     other result is converted from its JSON. Integers beside NULLs become floats,
//     unless one has over 15 digits. Parquet dates become datetimes. A decimal
//     column becomes floats if every value has at most 15 digits, and otherwise
//     stays Decimal.
//   - Failures: A failed call raises ToolError.
//   - Approval: The script waits for the approver, and its clock stands still. With
//     no approver the call raises ApprovalRequired, and the model is told to make
//     it directly.
//   - Output: What it prints, its last expression, and a traceback of its own
//     lines. Warnings follow, one line for each kind. pandas prints numbers of
//     1,000 or more with up to 15 digits.
//   - Figures: Those left open, shown, or saved as an image go to the model and to
//     Out. The model sees none from a script that fails. Chinese, Japanese and
//     Korean use the system's font, and the model is told if there is none.
//   - Files: New and changed files in the working folder are copied to Out and
//     listed in Result.Files. One that is still open is flushed first, and the
//     model is told to close it.
//   - Spreadsheets: Text from a DataFrame or a tool stays text: "=1+1" is no
//     formula in a workbook, and gets a leading "'" in a CSV file. A formula that
//     the script writes to a cell works.
//   - Parallel code: Threads work. A pool of processes, and scikit-learn's n_jobs,
//     run their tasks one after another.
//
// A SQLite file is left out of data/ while its write-ahead log has changes. Calls
// that are under way when a script ends are cancelled, and the model is told.
//
// A saved file never replaces one of yours, nor one that you have edited: it
// becomes name-2.csv. Links in Out are not followed, and hidden names such as
// .bashrc are refused.
//
// A new interpreter gets back the files that its conversation saved to Out. On
// Linux, a script that times out saves the files that it had closed.
//
// # Fixed limits
//
// The model reads the first 16,000 and the last 8,000 bytes of the output. A script
// can make 200 files, of which 8 images are shown, and its folder can hold 10,000.
// It can have 256 threads, 1,024 open files, and 128 MiB of input in the calls that
// are under way. Eight scripts run at once for each core.
//
// # Installation
//
// The first script installs pandas, matplotlib and the smaller packages, which take
// about 480 MB on disk. scipy, statsmodels, scikit-learn and seaborn take 280 MB
// more, and follow when a script first imports one. Nothing outside
// requirements.txt is installed. A Python of your own is used with the packages
// that it has, apart from editable installs.
package python
