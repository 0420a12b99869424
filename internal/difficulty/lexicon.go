package difficulty

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// A cue is what a word says of a question.
type cue uint8

const (
	neutralCue  cue = iota // nothing: it only keeps a shorter cue inside it from counting
	politeCue              // may come before an opener
	lookupCue              // asks for one fact
	openerCue              // asks for one fact if it is the first word
	relativeCue            // asks for one fact, or else begins a clause that needs its own
	formatCue              // asks for the same content in another form
	joinCue                // may join two requests
	actionCue              // asks for something to be done
	computeCue             // aggregates, filters or relates data
	derivedCue             // names a measure that is worked out from others
	documentCue            // leans on a document or a definition
	stepCue                // orders steps, or makes one depend on another
	analysisCue            // asks for reasoning
	thoroughCue            // asks for care
	hardCue                // names a task that is hard in itself
	cues
)

// vocabulary lists the cues in English, and in simplified and traditional
// Chinese. A _ stands for a space, and a final * for any ending.
//
// The English cues for Quick avoid words that other languages share.
var vocabulary = [cues]string{
	neutralCue: `first_name last_name 现在 現在 最新 最近 最后 最後 首都 成都 京都 并发 並發 合并 合併 和平 再见 再見 设计师 設計師 分析师 分析師 总部 總部
		总统 總統 总裁 總裁 更新 出差 比特`,
	politeCue: `please hi hello hey thanks thank_you could_you can_you would_you 请问 請問 请 請 帮我 幫我 麻烦 麻煩 你好 谢谢 謝謝`,
	lookupCue: `what whats how_many how_much how_old how_long how_big how_tall how_far is_there are_there
		give_me tell_me show_me look_up i_need price_of capital_of name_of meaning_of current latest market_cap
		weather stock_price share_price
		多少 什么 什麼 哪 谁 誰 几 幾 吗 嗎 何时 何時 多大 多高 多远 多遠 是否 有没有 有沒有 列出 查一下 查询 查詢 查看 显示 顯示
		告诉我 告訴我 给我 給我 看看 看一下 股价 股價 市值 天气 天氣 汇率 匯率 利率 税率 稅率`,
	openerCue:   `is are do_we do_you do_i does did list show get fetch define print display count describe name_the`,
	relativeCue: `who whom when where which`,
	formatCue: `translate convert reformat format_this format_the format_as pretty-print* rewrite rephrase spell
		turn_this turn_these uppercase lowercase capitalize capitalise
		翻译 翻譯 转换 轉換 转成 轉成 格式化 换算 換算 改写 改寫 改成`,
	joinCue: `and but or also plus 和 与 與 及 但 却 卻 或 还是 還是`,
	actionCue: `find load read plot chart draw drop clean join merge send email_me create open book check build write
		update delete save export run download pull post group summar*
		找出 读取 讀取 画 畫 去掉 清洗 发送 發送 创建 創建 建立 生成 导出 導出 总结 總結 分组 分組 汇总 匯總`,
	computeCue: `each every per by_month by_year average* mean median sum total* percent* share ratio rate growth grew
		rank* top most least highest lowest best worst largest biggest smallest cheapest fastest longest shortest
		oldest youngest more less fewer than twice half double between differ* above below under over since
		next previous before after following preceding consecutive second third other
		not no never without except* exclud* besides both neither only same whose that_have that_has
		calculat* comput* solve probabilit* distribution cumulative change* increase* decrease*
		每 各 平均 中位 总 總 合计 合計 百分 占比 佔比 比 增长 增長 排名 排序 最 更 超过 超過 高于 高於 低于 低於 差
		倍 赚 賺 亏 虧 下一 上一 之前 连续 連續 第二 其他 除了 排除 从未 從未 没 沒 都 同时 同時 相同 同一
		计算 計算 统计 統計 概率 機率 分布 累计 累計 变化 變化`,
	derivedCue: `ebit* margin* yield* multiple multiples enterprise_value free_cash net_debt net_cash working_capital return_on
		roe roi roa roic roas cagr irr npv wacc fcf ttm ltm yoy qoq ytd peg arpu aov ltv clv cac arr mrr nrr dso
		churn* retention conversion turnover leverage payback break-even breakeven runway run-rate adjusted normalized normalised annuali* weighted
		率 毛利率 净利率 淨利率 市盈 市净 市淨 同比 环比 環比 自由现金流 自由現金流 企业价值 企業價值 客单价 客單價 周转 周轉 留存 年化 加权 加權`,
	documentCue: `manual* handbook* policy policies guideline* glossary documentation readme rulebook
		defines defined definition* according_to as_per counts_as
		手册 手冊 文档 文檔 政策 规定 規定 规则 規則 定义 定義 口径 口徑 按照 依据 依據`,
	stepCue: `then after_that afterwards finally if unless for_each based_on followed_by
		然后 然後 再 接着 接著 之后 之後 如果 若 并 並 分别 分別 根据 根據`,
	analysisCue: `why analy* compar* versus vs explain* evaluat* assess* estimat* trend* correlat* recommend* suggest*
		should risk* impact* effect* affect* cause* driv* implic* insight* review* propos* improv* segment* cohort*
		anomal* outlier* season* scenario* uncertain* valuation fundamental* weigh judge decide actually implement*
		fix model* plan whether determine case_for controlled_for controlling_for how_do how_can how_would how_should how_does work_out come_up_with pattern* signs_of
		factor* likely worth viab* feasib* sustain* justif* argu* consider* assum* constraint* given despite although
		failure_mode* edge_case* bottleneck* scalab* algorithm* complexity advice advise interpret*
		为什么 為什麼 为何 為何 分析 比较 比較 对比 對比 解释 解釋 评估 評估 评价 評價 估算 估计 估計 趋势 趨勢 走势 走勢
		相关性 相關性 建议 建議 应该 應該 该不该 該不該 风险 風險 影响 影響 作用 原因 因素 改进 改進 异常 異常 季节性 季節性
		情景 估值 方案 到底 是不是 能否 值得 可行 如何 怎么 怎麼 怎样 怎樣 实现 實現 修复 修復 模型 判断 判斷 制定 规划 規劃
		结合 結合 考虑 考慮 假设 假設 约束 約束 瓶颈 瓶頸 算法 复杂度 複雜度 规律 規律 迹象 跡象 解读 解讀 讨论 討論`,
	thoroughCue: `thorough* comprehensive* in-depth in_depth rigorous* exhaustive* carefully step_by_step think_hard deep_dive
		深入 全面 详细 詳細 严格 嚴格 仔细 仔細 系统性 系統性 深度`,
	hardCue: `prove proof show_that counterexample* derive design_a design_an design_the architect*
		trade-off* tradeoff* trade_off* pros_and_cons
		root_cause* diagnos* debug* troubleshoot* investigat* figure_out deadlock* race_condition* memory_leak*
		forecast* predict* simulat* optimi* backtest* stress_test* stress-test* sensitivity monte_carlo regression*
		causal* confound* statistically significance hypothes* dcf discounted_cash overvalued undervalued
		strateg* refactor* critique audit
		证明 證明 反例 推导 推導 设计 設計 架构 架構 权衡 權衡 取舍 取捨 利弊 优缺点 優缺點 根本原因 根因 归因 歸因 诊断 診斷 排查
		调试 調試 死锁 死鎖 内存泄漏 预测 預測 模拟 模擬 优化 優化 回测 回測 压力测试 壓力測試 敏感性 回归 回歸 因果 显著 顯著
		置信 折现 折現 高估 低估 策略 战略 戰略 重构 重構 建模 审计 審計`,
}

// A phrase is one entry of the vocabulary.
type phrase struct {
	text string
	stem bool // any ending may follow
	cue  cue
}

// keyLen is how many of a word's first letters select its phrases. No stem is shorter.
const keyLen = 4

// lexicon lists phrases, longest first, by their first letters or first Chinese character.
var lexicon = sync.OnceValue(func() map[string][]phrase {
	m := make(map[string][]phrase, 512)
	for c, list := range vocabulary {
		for entry := range strings.FieldsSeq(list) {
			text, stem := strings.CutSuffix(strings.ReplaceAll(entry, "_", " "), "*")
			first, n := utf8.DecodeRuneInString(text)
			if !isHan(first) {
				n = min(prefixLen(text, isWordRune), keyLen)
			}
			m[text[:n]] = append(m[text[:n]], phrase{text, stem, cue(c)})
		}
	}
	for _, list := range m {
		slices.SortFunc(list, func(a, b phrase) int { return len(b.text) - len(a.text) })
	}
	return m
})
