package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/reckon/reckon"
)

// A task is a question with a tool, and two ways to work it out.
type task struct {
	name     string
	question string
	want     string
	tool     reckon.Tool
	// script is what the model writes when it uses code. Without one it calls
	// the tool directly, even where code is on offer.
	script string
	// next does the script's work for the modes in which no Python runs. From
	// the results so far it gives the calls to make at once, or the answer.
	next func(results []string) (inputs []any, answer string, err error)
}

func tasks() []task {
	unused := fanOut("One call, made directly", 1, 1)
	unused.script = ""
	return []task{
		fanOut("Fan-out: 20 results of 200 rows", 20, 200),
		fanOut("Fan-out: 5 results of 1 row", 5, 1),
		chain("50 dependent calls", 50),
		fanOut("One call, from code", 1, 1),
		unused,
	}
}

type store struct {
	Store int `json:"store"`
}

type order struct {
	ID      int    `json:"id"`
	Date    string `json:"date"`
	Product string `json:"product"`
	Cents   int    `json:"cents"`
}

func fanOut(name string, stores, rows int) task {
	random := rand.New(rand.NewPCG(1, 2))
	orders, total := map[int][]order{}, 0
	var inputs []any
	for s := 1; s <= stores; s++ {
		inputs = append(inputs, store{s})
		for i := range rows {
			o := order{s*1000 + i, fmt.Sprintf("2026-11-%02d", 1+random.IntN(30)), fmt.Sprintf("SKU-%04d", random.IntN(10_000)), random.IntN(50_000)}
			orders[s], total = append(orders[s], o), total+o.Cents
		}
	}
	script := fmt.Sprintf(`stores = await asyncio.gather(*(list_orders(store=s) for s in range(1, %d)))
print(sum(order["cents"] for orders in stores for order in orders))`, stores+1)
	if stores == 1 {
		script = `print(sum(order["cents"] for order in await list_orders(store=1)))`
	}
	return task{
		name: name, script: script, want: strconv.Itoa(total),
		question: fmt.Sprintf("What do the orders of stores 1 to %d come to, in cents?", stores),
		tool: reckon.NewTool("list_orders", "Lists last month's orders of one store.",
			func(_ context.Context, in store) ([]order, error) { return orders[in.Store], nil }),
		next: func(results []string) ([]any, string, error) {
			if len(results) == 0 {
				return inputs, "", nil
			}
			sum := 0
			for _, result := range results {
				var read []order
				if err := json.Unmarshal([]byte(result), &read); err != nil {
					return nil, "", err
				}
				for _, o := range read {
					sum += o.Cents
				}
			}
			return nil, strconv.Itoa(sum), nil
		},
	}
}

type invoiceID struct {
	ID int `json:"id"`
}

type invoice struct {
	Cents    int `json:"cents"`
	Replaces int `json:"replaces"`
}

func chain(name string, length int) task {
	ids := rand.New(rand.NewPCG(3, 4)).Perm(9000)[:length]
	invoices, original := map[int]invoice{}, invoice{Cents: 48_213}
	latest := 0
	for i, id := range ids {
		invoices[1000+id] = invoice{original.Cents + 37*i, latest}
		latest = 1000 + id
	}
	return task{
		name: name, want: strconv.Itoa(original.Cents),
		question: fmt.Sprintf("Invoice %d replaces an earlier one, and so on. What was the first one for, in cents?", latest),
		tool: reckon.NewTool("get_invoice", "Gives an invoice's amount and the id of the one that it replaces, or 0.",
			func(_ context.Context, in invoiceID) (invoice, error) { return invoices[in.ID], nil }),
		script: fmt.Sprintf(`invoice = await get_invoice(id=%d)
while invoice["replaces"]:
    invoice = await get_invoice(id=invoice["replaces"])
print(invoice["cents"])`, latest),
		next: func(results []string) ([]any, string, error) {
			read := invoice{Replaces: latest}
			if n := len(results); n > 0 {
				if err := json.Unmarshal([]byte(results[n-1]), &read); err != nil {
					return nil, "", err
				}
			}
			if read.Replaces == 0 {
				return nil, strconv.Itoa(read.Cents), nil
			}
			return []any{invoiceID{read.Replaces}}, "", nil
		},
	}
}
