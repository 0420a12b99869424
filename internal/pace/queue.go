package pace

import "container/list"

// A queue serves its users in rotation. Each user's runs that are under way go
// before those that have yet to begin, so that their cache does not expire in line.
type queue struct {
	order  list.List // of *line, the next to be served first
	lines  map[string]*line
	length int
}

// A line is one user's requests, in their order. It may hold some that are gone.
type line struct {
	midrun, fresh []*ticket
	length        int
	place         *list.Element
}

func (q *queue) empty() bool { return q.length == 0 }

func (q *queue) push(t *ticket) {
	l := q.lines[t.look.User]
	if l == nil {
		if q.lines == nil {
			q.lines = map[string]*line{}
		}
		l = new(line)
		l.place, q.lines[t.look.User] = q.order.PushBack(l), l
	}
	if t.look.Midrun {
		l.midrun = append(l.midrun, t)
	} else {
		l.fresh = append(l.fresh, t)
	}
	l.length++
	q.length++
}

// first returns the request that is next. The queue must not be empty.
func (q *queue) first() *ticket {
	l := q.order.Front().Value.(*line)
	l.midrun, l.fresh = skipGone(l.midrun), skipGone(l.fresh)
	if len(l.midrun) > 0 {
		return l.midrun[0]
	}
	return l.fresh[0]
}

func skipGone(tickets []*ticket) []*ticket {
	for len(tickets) > 0 && tickets[0].gone {
		tickets[0] = nil // so that its run can be collected
		tickets = tickets[1:]
	}
	return tickets
}

// pop removes the first request, and puts its user at the back.
func (q *queue) pop() {
	t := q.first()
	q.order.MoveToBack(q.order.Front())
	q.remove(t)
}

func (q *queue) remove(t *ticket) {
	l := q.lines[t.look.User]
	t.gone = true
	q.length--
	l.length--
	if l.length == 0 {
		q.order.Remove(l.place)
		delete(q.lines, t.look.User)
	}
}
