package market

import "slices"

// A line is a row of a statement.
type line struct {
	name string
	kind lineKind
	// concepts are the US GAAP names to look under, for each period anew, since
	// companies change them. The first group that has the period is used. Within
	// a group the names mean the same, so the latest filing wins, then the first name.
	concepts [][]string
}

type lineKind int

const (
	flow    lineKind = iota // money over a period
	balance                 // money at its end
	perShare
	shares
)

func (l line) names() []string { return slices.Concat(l.concepts...) }

// newLine makes a line of concepts that mean the same.
func newLine(name string, kind lineKind, concepts ...string) line {
	return line{name, kind, [][]string{concepts}}
}

// or adds a concept that is near enough where the company files no better.
func (l line) or(concept string) line {
	l.concepts = append(l.concepts, []string{concept})
	return l
}

var (
	revenue = newLine("revenue", flow, "Revenues", "RevenuesNetOfInterestExpense", "RevenueFromContractWithCustomerExcludingAssessedTax",
		"RevenueFromContractWithCustomerIncludingAssessedTax", "SalesRevenueNet").or("RegulatedAndUnregulatedOperatingRevenue")
	netIncome  = newLine("net_income", flow, "NetIncomeLoss").or("NetIncomeLossAvailableToCommonStockholdersBasic").or("ProfitLoss")
	dilutedEPS = newLine("diluted_eps", perShare, "EarningsPerShareDiluted", "EarningsPerShareBasicAndDiluted")
	equity     = newLine("equity", balance, "StockholdersEquity").or("StockholdersEquityIncludingPortionAttributableToNoncontrollingInterest")

	netInterestIncome = newLine("", flow, "InterestIncomeExpenseNet")
	noninterestIncome = newLine("", flow, "NoninterestIncome")

	operatingIncome = newLine("operating_income", flow, "OperatingIncomeLoss")
	pretaxIncome    = newLine("pretax_income", flow, "IncomeLossFromContinuingOperationsBeforeIncomeTaxesExtraordinaryItemsNoncontrollingInterest").
			or("IncomeLossFromContinuingOperationsBeforeIncomeTaxesMinorityInterestAndIncomeLossFromEquityMethodInvestments")

	cash       = newLine("cash", balance, "CashAndCashEquivalentsAtCarryingValue")
	securities = newLine("marketable_securities", balance, "MarketableSecuritiesCurrent").or("ShortTermInvestments").
			or("AvailableForSaleSecuritiesDebtSecuritiesCurrent").or("DebtSecuritiesCurrent").or("AvailableForSaleSecuritiesCurrent")
	longTermSecurities = newLine("noncurrent_marketable_securities", balance, "MarketableSecuritiesNoncurrent").
				or("AvailableForSaleSecuritiesDebtSecuritiesNoncurrent")

	operatingCashFlow = newLine("operating_cash_flow", flow, "NetCashProvidedByUsedInOperatingActivities").
				or("NetCashProvidedByUsedInOperatingActivitiesContinuingOperations")
	capitalSpending = newLine("capital_expenditure", flow, "PaymentsToAcquirePropertyPlantAndEquipment", "PaymentsToAcquireProductiveAssets")
)

// statementLines are the lines of each statement after those that all have.
var statementLines = map[string][]line{
	"income": {
		newLine("cost_of_revenue", flow, "CostOfRevenue", "CostOfGoodsAndServicesSold"),
		newLine("gross_profit", flow, "GrossProfit"),
		newLine("research_and_development", flow, "ResearchAndDevelopmentExpense").or("ResearchAndDevelopmentExpenseExcludingAcquiredInProcessCost"),
		newLine("selling_general_administrative", flow, "SellingGeneralAndAdministrativeExpense"),
		operatingIncome,
		newLine("interest_expense", flow, "InterestExpense", "InterestExpenseNonoperating"),
		pretaxIncome,
		newLine("income_tax", flow, "IncomeTaxExpenseBenefit"),
		newLine("basic_eps", perShare, "EarningsPerShareBasic", "EarningsPerShareBasicAndDiluted"),
		newLine("diluted_shares", shares, "WeightedAverageNumberOfDilutedSharesOutstanding"),
	},
	"balance_sheet": {
		cash,
		securities,
		longTermSecurities,
		newLine("receivables", balance, "AccountsReceivableNetCurrent"),
		newLine("inventory", balance, "InventoryNet"),
		newLine("current_assets", balance, "AssetsCurrent"),
		newLine("property_and_equipment", balance, "PropertyPlantAndEquipmentNet"),
		newLine("goodwill", balance, "Goodwill"),
		newLine("total_assets", balance, "Assets"),
		newLine("current_liabilities", balance, "LiabilitiesCurrent"),
		newLine("total_liabilities", balance, "Liabilities"),
		newLine("retained_earnings", balance, "RetainedEarningsAccumulatedDeficit"),
		equity,
	},
	"cash_flow": {
		operatingCashFlow,
		newLine("investing_cash_flow", flow, "NetCashProvidedByUsedInInvestingActivities"),
		newLine("financing_cash_flow", flow, "NetCashProvidedByUsedInFinancingActivities"),
		newLine("depreciation_and_amortization", flow, "DepreciationDepletionAndAmortization", "DepreciationAndAmortization"),
		newLine("share_based_compensation", flow, "ShareBasedCompensation"),
		newLine("share_buybacks", flow, "PaymentsForRepurchaseOfCommonStock"),
		newLine("dividends_paid", flow, "PaymentsOfDividends").or("PaymentsOfDividendsCommonStock"),
		capitalSpending,
	},
}
