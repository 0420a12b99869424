package market

import "slices"

// first returns the balance at a period's end under the first of the concepts that is filed, or nil.
func (c *company) first(p period, concepts ...string) *fact {
	for _, name := range concepts {
		if f := c.figure(newLine("", balance, name), p); f != nil {
			return f
		}
	}
	return nil
}

// parts are figures that add up without overlap.
type parts []*fact

func filed(facts ...*fact) parts {
	return slices.DeleteFunc(facts, func(f *fact) bool { return f == nil })
}

func (p parts) sum() (total float64) {
	for _, f := range p {
		total += f.Val
	}
	return total
}

// convertibles returns a company's convertible debt.
func (c *company) convertibles(p period) parts {
	due := c.first(p, "ConvertibleDebtCurrent", "ConvertibleNotesPayableCurrent")
	later := c.first(p, "ConvertibleDebtNoncurrent", "ConvertibleLongTermNotesPayable")
	if total := c.first(p, "ConvertibleDebt", "ConvertibleNotesPayable"); total != nil && (due == nil || later == nil) {
		return parts{total}
	}
	return filed(due, later)
}

// debt returns a company's borrowings, or nothing if it files none under a
// standard name. It also reports whether it had to assume that they include its convertible debt.
func (c *company) debt(p period) (debt parts, assumed bool) {
	var (
		total   = c.first(p, "DebtLongtermAndShorttermCombinedAmount")
		current = c.first(p, "DebtCurrent") // short, and what is due of long
		short   = c.first(p, "ShortTermBorrowings", "CommercialPaper")
		long    = c.first(p, "LongTermDebt", "LongTermDebtAndCapitalLeaseObligationsIncludingCurrentMaturities") // due, and later
		due     = c.first(p, "LongTermDebtCurrent", "LongTermDebtAndCapitalLeaseObligationsCurrent")
		later   = c.first(p, "LongTermDebtNoncurrent", "LongTermDebtAndCapitalLeaseObligations")
	)
	switch {
	case later != nil && current != nil:
		debt = parts{later, current}
	case total != nil:
		debt = parts{total}
	case later != nil && (due != nil || long == nil):
		debt = filed(later, due, short)
	case long != nil:
		debt = filed(long, short)
	default:
		return c.debtByKind(p, current, filed(due, short)), false
	}
	// By their definitions these totals include convertible debt, but some
	// companies file that beside them. It shows where a total is too small to hold it.
	convertibles := c.convertibles(p)
	if convertibles.sum() > debt.sum() {
		return append(debt, convertibles...), false
	}
	return debt, convertibles.sum() > 0 && convertibles.sum() < debt.sum()
}

// debtByKind adds up the debt of a company that files no total of its long-term
// debt. current is its total of what is due within a year, and subtotals its parts of that.
func (c *company) debtByKind(p period, current *fact, subtotals parts) parts {
	convertibles := c.convertibles(p)
	later := filed(
		c.first(p, "LongTermNotesPayable", "SeniorLongTermNotes", "UnsecuredLongTermDebt"),
		c.first(p, "LongTermLoansPayable", "SecuredLongTermDebt"),
		c.first(p, "LongTermLineOfCredit"),
		c.first(p, "OtherLongTermDebtNoncurrent"),
	)
	due := subtotals
	if current != nil {
		due = parts{current}
		convertibles = filed(c.first(p, "ConvertibleDebtNoncurrent", "ConvertibleLongTermNotesPayable"))
	} else if len(due) == 0 {
		due = filed(c.first(p, "NotesPayableCurrent", "SeniorNotesCurrent"), c.first(p, "LoansPayableCurrent", "SecuredDebtCurrent"), c.first(p, "LinesOfCreditCurrent"))
	}
	if len(later) == 0 && len(c.convertibles(p)) == 0 {
		return nil // its long-term debt may well be under a name of its own
	}
	// One borrowing may be filed under two of these names.
	var debt parts
	for _, f := range slices.Concat(convertibles, later, due) {
		if !slices.ContainsFunc(debt, func(g *fact) bool { return g.Val == f.Val }) {
			debt = append(debt, f)
		}
	}
	return debt
}

// lastFiled returns a line's latest balance in the two years before a period's end, or nil.
func (c *company) lastFiled(l line, p period) (last *fact) {
	for _, name := range l.names() {
		for _, f := range c.facts(name, l.kind) {
			if f.End < p.end && day(f.End).After(day(p.end).AddDate(-2, 0, 0)) && (last == nil || f.End >= last.End) {
				last = &f
			}
		}
	}
	return last
}
