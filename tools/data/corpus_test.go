package data_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/tools/data"
)

func TestPublicCSV(t *testing.T) {
	db := open(t, data.Config{}, corpus.Path(t, "data/csv"))
	wantRows(t, db, "SELECT count(*), count(DISTINCT Stock) FROM stocks_daily", "[[3634,5]]")
	wantRows(t, db, `SELECT count(*), count("Body Mass (g)"), sum("Body Mass (g)") FROM penguins_raw`, "[[344,342,1437000]]")
	wantRows(t, db, `SELECT count(*), count(*) - count("Speed IAS in knots"), mode("Effect Amount of damage") FROM birdstrikes`, `[[10000,2836,"None"]]`)
	wantRows(t, db, "SELECT count(*), count(date), max(date), count(volume), first(volume) + 0 FROM tesla_stock_price", `[[757,756,"2018-10-15",757,4787699]]`)
	wantText(t, strings.Join(db.Notes(), "\n"), `"11:34" in line 2`)
}

const artistSales = `WITH sales AS (
	SELECT ar.Name AS artist, i.CustomerId AS customer, l.UnitPrice * l.Quantity AS amount
	FROM InvoiceLine l JOIN Invoice i USING (InvoiceId) JOIN Track USING (TrackId) JOIN Album USING (AlbumId) JOIN Artist ar USING (ArtistId)
), totals AS (SELECT artist, round(sum(amount), 2) AS total FROM sales GROUP BY 1
), spent AS (SELECT artist, customer, sum(amount) AS amount FROM sales GROUP BY 1, 2
), best AS (SELECT * FROM spent WHERE artist = (SELECT artist FROM totals ORDER BY total DESC, artist LIMIT 1)
), worst AS (SELECT * FROM spent WHERE artist = (SELECT artist FROM totals ORDER BY total, artist LIMIT 1)) `

var spiderQueries = map[string]string{
	"local054": artistSales + "SELECT FirstName, amount FROM best JOIN Customer ON CustomerId = customer WHERE amount < 1",
	"local055": artistSales + "SELECT abs((SELECT avg(amount) FROM best) - (SELECT avg(amount) FROM worst))",
	"local198": `WITH totals AS (
			SELECT sum(Total) AS total, row_number() OVER (ORDER BY sum(Total)) AS place, count(*) OVER () AS n
			FROM Customer JOIN Invoice USING (CustomerId) GROUP BY Country HAVING count(DISTINCT CustomerId) > 4)
		SELECT avg(total) FROM totals WHERE place IN ((n + 1) / 2, (n + 2) / 2)`,
	"local081": `WITH thresholds(name, low, high) AS (
			VALUES ('Low', 0, 999.9999), ('Medium', 1000, 4999.9999), ('High', 5000, 9999.9999), ('Very High', 10000, 922337203685477.6)
		), spent AS (
			SELECT sum(UnitPrice * Quantity) AS amount FROM Orders JOIN "Order Details" USING (OrderID)
			WHERE strftime('%Y', OrderDate) = '1998' GROUP BY CustomerID)
		SELECT name, count(*), round(100.0 * count(*) / (SELECT count(*) FROM spent), 2)
		FROM spent JOIN thresholds ON amount BETWEEN low AND high GROUP BY name`,
	"local085": `SELECT EmployeeID, sum(ShippedDate >= RequiredDate), 100.0 * sum(ShippedDate >= RequiredDate) / count(*)
		FROM Orders GROUP BY 1 HAVING count(*) > 50 ORDER BY 3 DESC LIMIT 3`,
}

func TestSpiderQuestions(t *testing.T) {
	var questions []struct {
		ID, DB  string
		Answers []struct{ Rows [][]any } `json:"accepted_answers"`
	}
	if err := json.Unmarshal(corpus.Read(t, "data/questions/spider2-chinook-northwind.json"), &questions); err != nil || len(questions) != 5 {
		t.Fatal(questions, err)
	}
	// spell puts rows in order and numbers to four places.
	spell := func(rows [][]any) string {
		var lines []string
		for _, row := range rows {
			for i, v := range row {
				if x, err := strconv.ParseFloat(fmt.Sprint(v), 64); err == nil {
					row[i] = fmt.Sprintf("%.4f", x)
				}
			}
			lines = append(lines, fmt.Sprint(row))
		}
		slices.Sort(lines)
		return fmt.Sprint(lines)
	}
	for _, q := range questions {
		db := open(t, data.Config{}, corpus.Path(t, "data/sales/"+q.DB+".sqlite"))
		var got [][]any
		if err := json.Unmarshal([]byte(rows(t, db, spiderQueries[q.ID])), &got); err != nil {
			t.Fatal(err)
		}
		wantFindings(t, db, map[string]string{spiderQueries[q.ID]: ""})
		if !slices.ContainsFunc(q.Answers, func(a struct{ Rows [][]any }) bool { return spell(a.Rows) == spell(got) }) {
			t.Errorf("%s: got %v, want one of %v", q.ID, got, q.Answers)
		}
	}
}
