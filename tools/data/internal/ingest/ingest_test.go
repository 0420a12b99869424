package ingest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func encoded(e encoding.Encoding, s string) string {
	out, err := e.NewEncoder().String(s)
	if err != nil {
		panic(err)
	}
	return out
}

// late returns a file in which the given line follows 31,000 plain ones.
func late(header, plain, last string) string {
	return header + "\n" + strings.Repeat(plain+"\n", 31_000) + last + "\n"
}

func TestExports(t *testing.T) {
	checkCSV(t, []example{
		{"accounting zeros", "k,n\na, $-   \nb, $(4.10)\nc, $ -\n", "k|n / 'a'|0 / 'b'|-4.1 / 'c'|0", "dash is 0"},
		{"shortened by a spreadsheet", "k,card\na,4.11111E+15\n", "k|card / 'a'|4111110000000000", "last digits are then lost"},
		{"a record like a remark", "task,who,n\nPlan,Ann,3\nTest,Cy,5\nEnd of year,Dee,\n", "…'End of year'|'Dee'|", ""},
		{"one column with commas", "name\nSmith, John\nDoe, Jane\nLee, Bo\n", "name / 'Smith, John' / 'Doe, Jane' / 'Lee, Bo'", ""},
		{"blank lines above a very long row", "\n\n" + strings.Repeat("x", 300_000) + "\n1\n", "… / 1", ""},
		{"spaced commas under a title", "People\nname, age\nAnn, 30\nBo, 4\n", "name|age / 'Ann'|30 / 'Bo'|4", "People"},
	})
}

func TestLateChanges(t *testing.T) {
	checkCSV(t, []example{
		{"decimals", late("k,n", "a,1", "b,1.6"), "…'a'|1 / 'b'|1.6", ""},
		{"leading zeros", late("k,n", "a,123", "b,00123"), "…'a'|'123' / 'b'|'00123'", `leading zero or plus ("00123" in line 31002)`},
		{"time of day", late("k,d", "a,2024-01-02", "b,2024-01-02 08:30:00"), "…'a'|2024-01-02 00:00:00 / 'b'|2024-01-02 08:30:00", ""},
		{"quotes", late("k,n", "a,1", `"b, c",2`), "…'a'|1 / 'b, c'|2", ""},
		{"text", late("k,n", "a,1", "b,unknown"), "…'a'|1| / 'b'||'unknown'", `"unknown" in line 31002); column "n_text" has it`},
		{"accent", late("k,n", "a,1", "Z\xfcrich \x80,2"), "…'a'|1 / 'Zürich €'|2", "windows-1252"},
		{"day above 12", late("k,d", "a,02/01/2024", "b,02/13/2024"), "…'a'|2024-02-01 / 'b'|2024-02-13", "month, day, year"},
		{"decimal comma", late("k;n", "a;1.234", "b;2,5"), "…'a'|1234 / 'b'|2.5", "decimal comma"},
	})
}

func TestSpellingsOfAFile(t *testing.T) {
	const clean, want = "name,n\nZoë B,1\nAl,2\n", "name|n / 'Zoë B'|1 / 'Al'|2"
	with := func(old, replacement string) string { return strings.ReplaceAll(clean, old, replacement) }
	checkCSV(t, []example{
		{"clean", clean, want, ""},
		{"BOM", "\uFEFF" + clean, want, ""},
		{"UTF-16LE", encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), with(",", "\t")), want, ""},
		{"UTF-16BE", encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean), want, ""},
		{"Windows-1252", encoded(charmap.Windows1252, clean), want, "windows-1252"},
		{"separate accents", with("ë", "e\u0308"), want, ""},
		{"no-break space", with(" ", "\u00a0"), want, ""},
		{"NUL padding", with("Al", "Al\x00\x00"), want, ""},
		{"CRLF", with("\n", "\r\n"), want, ""},
		{"CR", with("\n", "\r"), want, ""},
		{"no last line end", strings.TrimSpace(clean), want, ""},
		{"semicolons", with(",", ";"), want, ""},
		{"bars", with(",", "|"), want, ""},
		{"spaces", with(",", " , "), want, ""},
		{"trailing separator", with("\n", ",\n"), want, ""},
		{"sep line", "sep=;\n" + with(",", ";"), want, ""},
		{"code fence", "```csv\n" + clean + "```\n", want, ""},
		{"empty rows at the end", clean + ",\n\n,\n", want, ""},
		{"empty row inside", with("Al", ",\nAl"), want, "being empty: 1 row (line 3)"},
		{"joined files", clean + clean, want + " / 'Zoë B'|1 / 'Al'|2", "repeating the header: 1 row (line 4)"},
		{"the header again, in its levels", "state,\"held\nby\",\"held\nfor\"\nOhio,Al,red\nUtah,by,for\nstate,held,held\nstate,by,for\n",
			"…'Ohio'|'Al'|'red' / 'Utah'|'by'|'for'", "repeating the header: 2 rows"},
	})
}

func TestQuoting(t *testing.T) {
	checkCSV(t, []example{
		{"doubled", "a,n\n\"say \"\"hi\"\"\",1\n\"\",2\n", `a|n / 'say "hi"'|1 / |2`, ""},
		{"backslash", "a,n\n\"say \\\"hi\\\" now\",1\n\"C:\\\",2\n", `a|n / 'say "hi" now'|1 / 'C:\'|2`, ""},
		{"line break", "a,n\r\n\"x\r\ny\",1\r\n", "a|n / 'x\ny'|1", ""},
		{"spaces around", "a,n\nx, \"1\" \n", "a|n / 'x'|1", ""},
		{"inches", "a,n\n5\" disk,1\n8\" disk,2\n", `a|n / '5" disk'|1 / '8" disk'|2`, ""},
		{"nickname", "a\tn\n\"Al\" Smith\t1\nBo\t2\n", `a|n / '"Al" Smith'|1 / 'Bo'|2`, "kept as text in 1 value"},
		{"left open", "a,n\n\"x,1\ny,2\n\"z\",3\n", `a|n / '"x'|1 / 'y'|2 / 'z'|3`, `"\"x" in line 2`},
		{"closed by chance", "a,n\n\"x,1\ny\",2\n", "a|n / 'x,1\ny'|2", "Lines that look like rows"},
		{"closed by chance, among spaces", "a, n\n\"x, 1\ny\", 2\n", "a|n / 'x, 1\ny'|2", "Lines that look like rows"},
		{"prose of several lines", "a,n\n\"coat, hat\nshoes\",2\n", "a|n / 'coat, hat\nshoes'|2", ""},
		{"formula for zeros", "a,zip\nx,=\"007\"\n", "a|zip / 'x'|'007'", ""},
	})
}

func TestLayout(t *testing.T) {
	const body, want = "item,qty,price\npen,2,1.5\nink,3,4.25\npad,5,2\n", "item|qty|price / 'pen'|2|1.5 / 'ink'|3|4.25 / 'pad'|5|2"
	const pairs, wantPairs = "item,qty\npen,2\nink,3\npad,4\n", "item|qty / 'pen'|2 / 'ink'|3 / 'pad'|4"
	checkCSV(t, []example{
		{"title", "Sales report\n" + body, want, `line 1 "Sales report"`},
		{"title with a comma", "Sales, 2024\n" + body, want, `line 1 "Sales | 2024"`},
		{"title with commas", "Sales, by item, in euros, 2024\n" + body, want, "line 1"},
		{"padded title", "Sales report,,\n,,\n" + body, want, "line 1"},
		{"details", "Account:,123\nFrom:,2024-01-01\n\n" + body, "details: name|value / 'Account:'|'123' / 'From:'|'2024-01-01' // " + want, "kept as text"},
		{"details without a gap", "Account:,123,\nOwner:,Al,\n" + body, want, "line 2"},
		{"details above two columns", "Account:,123\nBranch:,77\n\n" + pairs, "details: name|value / 'Account:'|123 / 'Branch:'|77 // " + wantPairs, ""},
		{"many details", strings.Repeat("# remark\n", 250) + body, want, "and 246 more"},
		{"title above text", "Staff,\n,\nname,team\nAl,red\nBo,blue\n", "name|team / 'Al'|'red' / 'Bo'|'blue'", "line 1"},
		{"title above one column", "Scores\n\nn\n1\n2\n3\n", "n / 1 / 2 / 3", "line 1"},
		{"gap below the header", strings.Replace(body, "\n", "\n\n", 1), want, "being empty"},
		{"years as names", "country,2022,2023\nPeru,5,6\nChad,7,8\n", "country|2022|2023 / 'Peru'|5|6 / 'Chad'|7|8", ""},
		{"years below a title", "GDP,,\n,2023,2022\nPeru,5.5,6\nChad,7,8\n", "column_1|2023|2022 / 'Peru'|5.5|6 / 'Chad'|7|8", "line 1"},
		{"dates as names", "country,1/22/20,1/23/20\nPeru,5,6\nChad,7,8\n", "country|1/22/20|1/23/20 / 'Peru'|5|6 / 'Chad'|7|8", ""},
		{"pandas without names", ",0,1\n0,5,6\n1,7,8\n", "column_1|0|1 / 0|5|6 / 1|7|8", ""},
		{"index without a name", ",n\na,5\nb,7\n", "column_1|n / 'a'|5 / 'b'|7", ""},
		{"no header", "pen,2\nink,3\n", "column_1|column_2 / 'pen'|2 / 'ink'|3", "holds data, not names"},
		{"no header, years", "pen,2021\nink,2022\n", "column_1|column_2 / 'pen'|2021 / 'ink'|2022", "holds data"},
		{"no header, semicolons", "1,5;2,5\n3,5;4,5\n", "column_1|column_2 / 1.5|2.5 / 3.5|4.5", "decimal comma"},
		{"comma in the header", "item;price, net\npen;1,5\nink;2,5\n", "item|price, net / 'pen'|1.5 / 'ink'|2.5", "decimal comma"},
		{"semicolons in values", "id,tags\n1,a;b\n2,c;d\n", "id|tags / 1|'a;b' / 2|'c;d'", ""},
		{"one column of decimal commas", "price\n1,5\n2,25\n", "price / 1.5 / 2.25", "decimal comma"},
		{"one column with a comma", "name\nAl\nBo, Jr\nCy\n", "name / 'Al' / 'Bo, Jr' / 'Cy'", ""},
		{"only a header", "a,b\n", "a|b", ""},
		{"same names", "a,A,a_2\n1,2,3\n", "a|A_3|a_2 / 1|2|3", `numbered: "A_3"`},
		{"groups", ",North,,South,\nitem,qty,sum,qty,sum\npen,1,2,3,4\nink,5,6,7,8\n",
			"item|North qty|North sum|South qty|South sum / 'pen'|1|2|3|4 / 'ink'|5|6|7|8", ""},
		{"units", strings.Replace(body, "\n", "\n,pcs,EUR\n", 1), want, `units or dashes: line 2 "pcs | EUR"`},
		{"dashes", strings.Replace(body, "\n", "\n----,-,-\n", 1), want, "units or dashes"},
		{"odd first row", "item,qty\npen,some\nink,3\npad,4\ncap,5\nbox,6\n", "…'pen'||'some' / 'ink'|3| / 'pad'|4| / 'cap'|5| / 'box'|6|", "does not fit"},
		{"sparse rows", "a,b,c,d\nx,,,\ny,,,\nz,1,,\n", "a|b|c|d / 'x'||| / 'y'||| / 'z'|1||", ""},
		{"footer", body + "Source: the shop\n", want, `below the table: line 5 "Source: the shop"`},
		{"footer after a gap", body + ",,\nPrices may change,,\nAsk us,,\n", want, `line 7 "Ask us"`},
		{"footer with a comma", body + "\nPrices may change, so ask\n", want, "line 6"},
		{"footer among numbers", "id,n\n1,2\n2,3\nConfidential draft,\n", "id|n / 1|2 / 2|3", "line 4"},
		{"footer below one row", "id,n\n1,2\n\nSource: us\n", "id|n / 1|2", "line 4"},
		{"last row without values", body + "cap,,\n", want + " / 'cap'||", ""},
		{"last row cut short", body + "cap,7\n", want + " / 'cap'|7|", "Fewer values than the header has names, so the last columns are NULL: 1 row (line 5)"},
		{"last row too long", pairs + "cap,7,9\n", "item|qty|column_3 / 'pen'|2| / 'ink'|3| / 'pad'|4| / 'cap'|7|9", "More values"},
		{"total", body + "Total,10,7.75\n", want, `row of totals: line 5 "Total | 10 | 7.75"`},
		{"total and footer", body + "\nGrand Total:,10,\nSource: us\n", want, "row of totals: line 6"},
		{"total without a label", body + ",10,7.75\n", want, "row of totals"},
		{"total and average", body + "Total,10,7.75\nAverage,3.33,2.58\n", want, `line 6 "Average`},
		{"total first", strings.Replace(pairs, "\n", "\nTotal,9\n", 1), wantPairs + " // totals: item|qty / 'Total'|9", `totals of other rows, so that nothing counts twice: 1 row ("Total" in line 2)`},
		{"company called Total", "firm,sales\nBP,5\nShell,7\nTotal,4\n", "firm|sales / 'BP'|5 / 'Shell'|7 / 'Total'|4", "may be totals"},
		{"total by another name", pairs + "World,9\n", wantPairs, `row of totals: line 5 "World | 9"`},
		{"total with more words", "year,wins\n2001,2\n2002,3\nTotals: 2 seasons,5\n", "year|wins / 2001|2 / 2002|3", "row of totals"},
		{"film called Total Recall", "film,n\nUp,2\nJaws,3\nTotal Recall,5\n", "…'Total Recall'|5", "may be totals"},
		{"second table", pairs + "\nregion,staff\nNorth,7\nSouth,8\n", wantPairs + " // 2: region|staff / 'North'|7 / 'South'|8", ""},
	})
}

// columnOf makes a file of one column of values, beside one of keys.
func columnOf(delimiter string, values ...string) string {
	file := "k" + delimiter + "v\n"
	for _, v := range values {
		file += "x" + delimiter + `"` + v + "\"\n"
	}
	return file
}

// checkColumns takes examples whose file and table are the values alone, with bars between them.
func checkColumns(t *testing.T, delimiter string, examples []example) {
	for i, e := range examples {
		examples[i].file = columnOf(delimiter, strings.Split(e.file, "|")...)
		if e.want == "text" {
			e.want = "'" + strings.ReplaceAll(e.file, "|", "'|'") + "'"
		}
		examples[i].want = "k|v / 'x'|" + strings.ReplaceAll(e.want, "|", " / 'x'|")
	}
	checkCSV(t, examples)
}

func TestNumbers(t *testing.T) {
	checkColumns(t, ",", []example{
		{"plain", "1|-2.5|+3|.5|7.|1.5e-3", "1|-2.5|3|0.5|7|0.0015", ""},
		{"whole", "12.0|13.00", "12|13", ""},
		{"thousands", "1,234|1,234,567.5|12", "1234|1234567.5|12", "thousands"},
		{"only thousands", "1,234|950", "1234|950", "1,234 is 1234"},
		{"three decimals", "1.234|2.500", "1.234|2.5", "1.234 is not 1234"},
		{"pesos", "$1.234|$950", "1234|950", "1.200 is 1200"},
		{"round pesos", "$1.200|$15.000|$12.990", "1200|15000|12990", "1.200 is 1200"},
		{"pesos or fuel", "$3.459|$3.200", "text", "decimal or a thousands separator"},
		{"one price", "$1.200", "text", "decimal or a thousands separator"},
		{"thousands without a sign", "1.200|950|2.345", "1200|950|2345", "1.200 is 1200"},
		{"eighths", "1.125|250|3.375", "1.125|250|3.375", "1.234 is not 1234"},
		{"Indian", "12,34,567|1,000", "1234567|1000", "thousands"},
		{"Swiss", "1'234.5|2’000", "1234.5|2000", "thousands"},
		{"quoted decimal comma", "1,50|2,25", "1.5|2.25", "decimal comma"},
		{"accounting", "(1,200.50)|30-|($5)|4", "-1200.5|-30|-5|4", "are negative"},
		{"typography", "−5|１２", "-5|12", ""},
		{"currency", "$1,200|-$5.5|$-2|7", "1200|-5.5|-2|7", "in $"},
		{"reais", "R$ 5.50|R$7", "5.5|7", "in R$"},
		{"a currency's code", "USD 5|USD 7", "5|7", "in USD"},
		{"percent", "12%|7.5%", "12|7.5", "12% is 12"},
		{"unit", "12 kg|7.5 kg", "12|7.5", "in kg"},
		{"missing", "1|NA|#DIV/0!|-|2", "1||||2", `"NA", are NULL`},
		{"padded amounts", "0012.50|0100.25", "12.5|100.25", ""},
		{"beyond a double", "12345678901234567890123|1", "12345678901234567890123|1", ""},
		{"two currencies", "$5|€6", "text", "units differ"},
		{"some percent", "0.5|12%", "text", "only some values have a unit"},
		{"both marks", "1.5|2,5", "text", "mixes decimal points"},
		{"postal codes", "01234|00501", "text", ""},
		{"telephones", "+15551234567|+4930123456", "text", ""},
		{"powers or codes", "1E5|2E3|17", "text", "may be a code"},
		{"invoices", "1|2|3|4|5|C6", "text", "not all values are numbers"},
		{"addresses like thousands", "192.168.100.200|172.217.164.110", "text", ""},
		{"seats", "12A|14C", "text", ""},
		{"addresses", "10.0.0.1|192.168.100.200|172.217.164.110", "text", ""},
		{"only F", "F|F", "text", ""},
		{"None is a category", "None|Minor", "text", ""},
		{"Namibia", "NA|ZA", "text", "kept as text"},
		{"case", "North|north|South", "text", `"North" and "north"`},
		{"full stop and width", "red.|ｒｅｄ", "text", "nearly the same"},
		{"booleans", "TRUE|false", "true|false", ""},
	})
	checkColumns(t, ";", []example{
		{"European", "1.234,5|2.000|7", "1234.5|2000|7", "decimal comma"},
		{"millions", "1.234.567|2.000", "1234567|2000", "decimal comma"},
		{"billions", "192.168.100.200|300.000.000.000", "192168100200|300000000000", "decimal comma"},
		{"spaces", "1\u00a0234,5|12 000", "1234.5|12000", "decimal comma"},
		{"euros", "12,50 €|7 €", "12.5|7", "in €"},
		{"points after all", "1.234|2.5", "1.234|2.5", ""},
		{"unclear point", "1.234|2.500", "text", "decimal or a thousands separator"},
		{"unclear comma", "1,234|2,500", "text", "decimal or a thousands separator"},
	})
	checkCSV(t, []example{
		{"a neighbour decides", "qty;price\n1.234;2,5\n2.000;3\n", "qty|price / 1234|2.5 / 2000|3", "decimal comma"},
		{"pesos beside millions", "k,a,b\nx,$1.234,$1.200.000\ny,$2.345,$900\n", "k|a|b / 'x'|1234|1200000 / 'y'|2345|900", "1.234,5 is 1234.5"},
		{"pesos by name", "k,precio\nx,12.990\ny,4.500\n", "k|precio / 'x'|12990 / 'y'|4500", "1.200 is 1200"},
		{"pesos beside a rate", "k,rate,a\nx,0.19,$1.200\ny,0.05,$950\n", "k|rate|a / 'x'|0.19|1200 / 'y'|0.05|950", "1.200 is 1200"},
		{"pesos with a total", "k,a\nx,$1.200\ny,$950\nTotal,$2.150\n", "k|a / 'x'|1200 / 'y'|950", "row of totals"},
		{"fuel beside cents", "price,paid\n$3.459,$34.59\n$3.500,$7.00\n", "price|paid / 3.459|34.59 / 3.5|7", "in $"},
		{"versions", "version,n\n1.1,1\n1.10,2\n", "version|n / '1.1'|1 / '1.10'|2", "suggests codes"},
		{"serial times", "created,n\n45306.5,1\n", "created|n / 45306.5|1", "spreadsheet's dates"},
		{"serial dates", "date,n\n45306,1\n45323,2\n", "date|n / 45306|1 / 45323|2", "spreadsheet's dates"},
	})
}

func TestDates(t *testing.T) {
	checkColumns(t, ",", []example{
		{"year first", "2024-01-31|2024/2/1|2024.03.04", "2024-01-31|2024-02-01|2024-03-04", ""},
		{"day first", "31/01/2024|02/01/2024", "2024-01-31|2024-01-02", "day, month, year"},
		{"month first", "12/1/2010 8:26|12/13/2010 1:05 PM|1/2/2011 12:00 AM", "2010-12-01 08:26:00|2010-12-13 13:05:00|2011-01-02 00:00:00", "month, day, year"},
		{"dots", "02.01.2024|03.04.2024", "2024-01-02|2024-04-03", "usual with dots"},
		{"names", "31 Jan 2024|Sept. 3, 2024|Wed, May 1st, 2024|01-FEB-2024", "2024-01-31|2024-09-03|2024-05-01|2024-02-01", ""},
		{"short year", "4/25/24|5/1/99", "2024-04-25|1999-05-01", "between 1969 and 2039"},
		{"either century", "3/25/55|4/2/70", "text", `which century ("3/25/55" in line 2)`},
		{"same either way", "01/01/2020|01/01/2021", "2020-01-01|2021-01-01", "day, month, year"},
		{"zones", "2024-01-31T23:30:00.50-05:00|2024-02-01T08:00:00Z", "2024-02-01 04:30:00.5Z|2024-02-01 08:00:00Z", "converted to UTC"},
		{"as databases write them", "2024-01-31 23:59:59|2024-02-01T00:00:00", "2024-01-31 23:59:59|2024-02-01 00:00:00", ""},
		{"no such time", "2024-01-31 24:00:00|2024-01-31 10:60:00|2024-02-30 10:00:00", "text", ""},
		{"times", "08:26:00|1:05 pm", "08:26:00|13:05:00", ""},
		{"ambiguous", "02/01/2024|03/04/2024", "text", `which number of "02/01/2024" is the day and which the month`},
		{"ambiguous year", "25/04/24|26/04/24", "text", "the day, the month and the year"},
		{"both orders", "13/01/2024|01/13/2024|02/01/2024", "text", "some dates have the day first"},
		{"some zones", "2024-01-31 10:00Z|2024-01-31 11:00", "text", "only some times have a time zone"},
		{"no such day", "2023-02-29|2023-04-31", "text", ""},
		{"versions", "1.2.10|3.11.12", "text", ""},
		{"minutes or hours", "3:45|12:10", "text", ""},
	})
	checkCSV(t, []example{
		{"a neighbour decides", "a,b\n02/01/2024,25/01/2024\n", "a|b / 2024-01-02|2024-01-25", "like the table's other dates"},
	})
}

func TestRefusals(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	for i := range 100_000 {
		fmt.Fprintf(w, "a,%d\n", i)
	}
	w.Close()
	for name, c := range map[string]struct{ file, want string }{
		"empty.csv":    {" \n\n", "empty"},
		"page.csv":     {"<!DOCTYPE html>\n<html>", "web page"},
		"workbook.csv": {"PK\x03\x04....", "name it .xlsx"},
		"utf16.csv":    {"a\x00,\x00b\x00\n\x00", "byte-order mark"},
		"wide.csv":     {strings.Repeat("a,", 20_000), "more than 16384 columns"},
		"cut.csv.gz":   {zipped.String()[:zipped.Len()-20], "unexpected EOF"},
	} {
		if _, err := CSV(t.Context(), save(t, name, c.file), options(t)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, c.want)
		}
	}
	if f, err := CSV(t.Context(), save(t, "whole.csv.gz", zipped.String()), options(t)); err != nil || f.Tables[0].Rows != 100_000 {
		t.Errorf("a whole archive gave %v, %v", f, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := CSV(ctx, save(t, "t.csv", "a\n1\n"), options(t)); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

// TestCategoriesOverSeveralGroupsOfRows has them first come in another order in each group.
func TestCategoriesOverSeveralGroupsOfRows(t *testing.T) {
	kind := func(n int) string { return []string{"tea", "jam", "caf\u00e9"}[(n+n/1000)%3] }
	var file strings.Builder
	file.WriteString("kind,n\n")
	for n := range 300_000 {
		file.WriteString(strings.Replace(kind(n), "\u00e9", "e\u0301", 1) + ",1\n")
	}
	f, err := CSV(t.Context(), save(t, "t.csv", file.String()), options(t))
	if err != nil || f.Tables[0].Rows != 300_000 {
		t.Fatal(f, err)
	}
	for n, row := range draw(t, f.Tables[0]).rows {
		if row[0].Text != kind(n) {
			t.Fatalf("row %d has %q, want %q", n, row[0].Text, kind(n))
		}
	}
}
