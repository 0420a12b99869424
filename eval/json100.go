package eval

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// JSON100 returns the built-in suite of 100 questions about JSON documents: ten
// kinds at ten sizes, smallest first, and the same each time. Each document is
// in its question. The answers follow from how the documents are built, and owe
// nothing to reckon's tools.
func JSON100() *Suite {
	kinds := []struct {
		name string
		make func(maker) (question string, document, answer any)
	}{
		{"extract", maker.extract}, {"count", maker.count}, {"sum", maker.sum}, {"group", maker.group}, {"depth", maker.depth},
		{"syntax", maker.syntax}, {"schema", maker.schema}, {"cycle", maker.cycle}, {"references", maker.references}, {"quality", maker.quality},
	}
	suite := &Suite{Name: "json-100"}
	for size := range 10 {
		for k, kind := range kinds {
			question, document, answer := kind.make(maker{rand.New(rand.NewPCG(uint64(size), uint64(k))), 6 + 4*size})
			suite.Tasks = append(suite.Tasks, Task{
				ID: fmt.Sprintf("%s-%d", kind.name, size+1), Question: question + "\n\n```json\n" + plain(document) + "\n```", Answer: answer,
			})
		}
	}
	return suite
}

// A maker builds tasks about n records.
type maker struct {
	*rand.Rand
	n int
}

type object = map[string]any

var (
	cities = []string{"Accra", "Bergen", "Cusco", "Dalian", "Erfurt", "Fez", "Graz", "Hobart", "Izmir", "Jaipur", "Kyoto", "Lyon"}
	states = []string{"paid", "open", "refunded"}
	words  = []string{"batch", "carrier", "coupon", "dock", "grade", "lane", "memo", "origin", "rank", "route", "shelf", "zone"}
)

func (m maker) pick(from []string) string { return from[m.IntN(len(from))] }

// ids returns n different ids.
func (m maker) ids(prefix string) (ids []string) {
	for _, i := range m.Perm(900)[:m.n] {
		ids = append(ids, fmt.Sprint(prefix, 100+i))
	}
	return ids
}

// orders returns n sound orders, of which the first has been paid.
func (m maker) orders() (orders []object) {
	for _, id := range m.ids("o") {
		orders = append(orders, object{"id": id, "status": m.pick(states), "qty": 1 + m.IntN(9), "price": 5 + m.IntN(195)})
	}
	orders[0]["status"] = "paid"
	return orders
}

func (m maker) extract() (string, any, any) {
	var users []object
	for _, id := range m.ids("u") {
		users = append(users, object{"id": id, "address": object{"billing": m.pick(cities), "shipping": m.pick(cities)}})
	}
	user := users[m.IntN(m.n)]
	return fmt.Sprintf("What is the shipping address of user %s?", user["id"]), object{"users": users}, user["address"].(object)["shipping"]
}

func (m maker) count() (string, any, any) {
	orders, count := m.orders(), 0
	for _, o := range orders {
		if o["status"] != "refunded" && o["price"].(int) > 50 {
			count++
		}
	}
	return "How many orders are not refunded and have a price above 50?", orders, count
}

func (m maker) sum() (string, any, any) {
	orders, total := m.orders(), 0
	for _, o := range orders {
		if o["status"] == "paid" {
			total += o["qty"].(int) * o["price"].(int)
		}
	}
	return "What is the sum of qty times price over the paid orders?", orders, total
}

func (m maker) group() (string, any, any) {
	orders, totals := m.orders(), map[string]int{}
	for _, o := range orders {
		totals[o["status"].(string)] += o["qty"].(int)
	}
	return "For each status that occurs, what is the total qty? Give an object with the statuses as keys.", orders, totals
}

func (m maker) depth() (string, any, any) {
	var nest func(levels int) any
	nest = func(levels int) any {
		if levels == 0 {
			return m.IntN(100)
		}
		children := []any{nest(levels - 1), nest(m.IntN(min(levels, 3)))}
		if m.IntN(2) == 0 {
			slices.Reverse(children)
		}
		if keys := m.Perm(len(words)); m.IntN(3) > 0 {
			return object{words[keys[0]]: children[0], words[keys[1]]: children[1]}
		}
		return children
	}
	levels := 2 + m.n/3
	return "How many objects and arrays enclose the most deeply nested number? In [1] it is one.", nest(levels), levels
}

func (m maker) syntax() (string, any, any) {
	lines := []string{"["}
	for _, o := range m.orders() {
		lines = append(lines, plain(o)+",")
	}
	lines[m.n] = strings.TrimSuffix(lines[m.n], ",")
	faults := [][2]string{{`"},`, `",},`}, {`"qty"`, `qty`}, {`"price":`, `"price":0`}, {`,"status"`, `"status"`}, {`"id"`, `'id'`}}
	at, fault := 1+m.IntN(m.n-1), faults[m.IntN(len(faults))]
	lines[at] = strings.Replace(lines[at], fault[0], fault[1], 1)
	return "This is not valid JSON. On which line is the fault? The opening bracket is on line 1.", strings.Join(append(lines, "]"), "\n"), at + 1
}

func (m maker) schema() (string, any, any) {
	records, schema := make([]object, m.n), object{}
	for i := range records {
		records[i] = object{}
	}
	for _, w := range m.Perm(len(words))[:4] {
		kind, odd, flaw := m.IntN(3), m.IntN(m.n), m.IntN(3)
		for _, r := range records {
			r[words[w]] = []any{m.pick(cities), m.IntN(500), m.IntN(2) == 0}[kind]
		}
		switch flaw {
		case 1:
			delete(records[odd], words[w])
		case 2:
			records[odd][words[w]] = nil
		}
		schema[words[w]] = object{"type": []string{"string", "integer", "boolean"}[kind], "required": flaw != 1, "nullable": flaw == 2}
	}
	return `Infer the schema of these records. Give an object that maps each field to {"type", "required", "nullable"}. ` +
		`The type is "string", "integer" or "boolean"; required is true if every record has the key; nullable is true if it is ever null.`, records, schema
}

// cycle builds a ring, and hangs every other node from one that came before it.
func (m maker) cycle() (string, any, any) {
	ids, ring, nodes := m.ids("n"), 2+m.n/6, object{}
	for i, id := range ids {
		next := (i + 1) % ring
		if i >= ring {
			next = m.IntN(i)
		}
		nodes[id] = object{"next": object{"$ref": "#/nodes/" + ids[next]}}
	}
	return "The references form exactly one cycle. Which nodes are on it? Give their keys.", object{"nodes": nodes}, ids[:ring]
}

func (m maker) references() (string, any, any) {
	ids, orders, lost := m.ids("c"), m.orders(), 1+m.n/12
	known, missing := ids[lost:], ids[:lost]
	for _, o := range orders {
		delete(o, "price")
		o["customer"] = m.pick(known)
	}
	var orphans []any
	for _, i := range m.Perm(m.n)[:lost] {
		orders[i]["customer"] = m.pick(missing)
		orphans = append(orphans, orders[i]["id"])
	}
	return "Which orders name a customer who is not in the list? Give the orders' ids.", object{"customers": known, "orders": orders}, orphans
}

func (m maker) quality() (string, any, any) {
	orders := m.orders()
	var found [][]any
	for _, i := range m.Perm(m.n)[:2+m.n/12] {
		o, field := orders[i], m.pick([]string{"qty", "price", "status"})
		switch flaw := m.IntN(3); {
		case flaw == 0:
			delete(o, field)
		case field == "status":
			o[field] = m.pick([]string{"Paid", "opne", "refund"})
		case flaw == 1:
			o[field] = -o[field].(int)
		default:
			o[field] = fmt.Sprint(o[field])
		}
		found = append(found, []any{o["id"], field})
	}
	return `Every order must have a qty and a price that are positive JSON numbers, and a status of "paid", "open" or "refunded". ` +
		"List each breach as the order's id and the name of the field.", orders, found
}
