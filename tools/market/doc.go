// Package market gives an agent five tools for looking at a listed company:
// its statements and filed facts from SEC EDGAR, its prices and analysts' ratings from Alpha
// Vantage, and a valuation. A figure that a service does not give is null.
//
// # get_financial_statements
//
// It takes symbol, a US ticker or the SEC's number as in CIK1045810, and
// statement_type. It gives annual (the last five fiscal years, newest first),
// latest_quarter and trailing_twelve_months. With "periods": "quarters" it gives
// the last eight quarters in place of annual. The figures of each statement_type
// are:
//
//   - all: revenue, net_income, diluted_eps, total_debt, debt_to_equity.
//   - income: cost_of_revenue, gross_profit, research_and_development,
//     selling_general_administrative, operating_income, interest_expense,
//     pretax_income, income_tax, basic_eps, diluted_shares, nonoperating_income,
//     operating_eps.
//   - balance_sheet: cash, marketable_securities, noncurrent_marketable_securities,
//     receivables, inventory, current_assets, property_and_equipment, goodwill,
//     total_assets, current_liabilities, total_liabilities, retained_earnings,
//     equity, convertible_debt, net_cash.
//   - cash_flow: operating_cash_flow, investing_cash_flow, financing_cash_flow,
//     depreciation_and_amortization, share_based_compensation, share_buybacks,
//     dividends_paid, capital_expenditure, free_cash_flow.
//
// They are derived by these rules:
//
//   - Periods: Named by their first and last day, never by the year of a filing.
//   - Restatements: The latest annual or quarterly report that has a figure wins.
//     Proxy statements do not count.
//   - Names: Companies change the US GAAP concept under which they file a figure,
//     so it is looked up for each period. concepts lists those used.
//   - Quarters: Fourth quarters and most cash flows are not filed for the quarter
//     alone. They are the difference of two year-to-date figures, with a note. EPS
//     cannot be found that way and is null. So is a figure that the later of the
//     two filings restates by over 2% and the earlier does not.
//   - Twelve months: The last fiscal year, plus the year to date, less the same
//     part of the year before. A figure is null if a split or a restatement lies
//     between those.
//   - Non-operating income: Pre-tax income less operating income. operating_eps is
//     diluted EPS without it, at the same tax rate. A note says when it is over a
//     tenth of pre-tax income.
//   - Banks: Without a filed total, revenue is net interest income plus noninterest
//     income.
//   - Splits: EPS and share counts that were last filed before a split are null,
//     and a note gives them as filed. A split is seen once a filing restates EPS
//     for it, so one since the last filing is not.
//   - Debt: Long-term debt with its current part, plus short-term borrowings.
//     Without a filed total, convertible debt, notes, loans and credit lines are
//     added up. Convertible debt is added to a total only if that is too small to
//     hold it. Operating leases are left out. debt_to_equity is null where equity
//     is not positive, or debt has no standard name.
//   - Net cash: Cash and marketable securities less debt. It is null if the debt is
//     unknown, or if securities that were filed in the last two years no longer
//     are.
//   - Free cash flow: Operating cash flow less capital expenditure.
//
// # get_filed_concept
//
// It takes symbol and concept, an XBRL name such as InvestmentIncomeInterest or
// "dei:EntityPublicFloat". It gives the latest 40 values as last restated, each
// with its period, unit and filing. Given words such as securities in place of a
// name, it gives the names that match. The SEC serves neither a company's own
// concepts nor figures by segment.
//
// # get_stock_data
//
// It takes symbol and period, and gives:
//
//   - current_price, as_of: The latest daily close and its date. It is not a live
//     quote.
//   - closes, closes_are: Dated closes, oldest first, and what kind they are.
//   - period_covered, change_percent: Whether the closes reach back over the
//     period, and the change if they do.
//   - pe_ratio, eps, market_cap, week_52_high, week_52_low, moving_average_50_day,
//     moving_average_200_day: From the service's overview, never from the closes.
//
// The periods 1m and 3m use the last 100 daily closes, which are not adjusted.
// Longer periods use weekly closes adjusted for splits and dividends or, failing
// that, the full daily history of a premium key. If the plan gives neither, the
// result has the 100 days and a note that says so.
//
// A fall of over 13% in a day, or a rise of over 40%, may be a split. It is checked
// against the adjusted closes, which are used if it was one. If the plan lacks
// them, change_percent is withheld.
//
// # get_analyst_ratings
//
// It gives target_price, analyst_count, the buy, hold and sell counts, and their
// breakdown into five grades. mean_rating runs from 1 (strong buy) to 5 (strong
// sell). consensus is the grade nearest to it, and a tie goes towards hold.
//
// # calculate_valuation
//
// It values a share from its eps, or from the company's free_cash_flow, to which it
// adds net_cash. It calls no service. growth_rate, discount_rate and
// terminal_growth are fractions between -1 and 1, and the discount rate must be
// above the terminal growth. The forecast has 1 to 50 years.
//
// The result has pe_ratio, forecast_present_value, terminal_present_value,
// total_value and upside_percent, which are null for a company without a profit.
// With shares and net_cash it also has market_cap and enterprise_value. Its
// sensitivity gives the total for growth 5 points either way and a discount rate 1
// point either way.
//
// # Rate limits
//
// Requests to the SEC are 0.2 seconds apart, and pause for 10 minutes after a rate
// block. Its replies are kept for 6 hours, and its list of tickers for 24. Requests
// to Alpha Vantage are 1.1 seconds apart, and its replies are kept for an hour. Its
// limit for a second is retried once, and its daily limit is reported.
package market
