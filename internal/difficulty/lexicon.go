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
	lookupCue              // asks for one fact
	formatCue              // asks for the same content in another form
	joinCue                // may join two requests
	actionCue              // asks for something to be done
	computeCue             // aggregates, filters or relates data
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
	neutralCue: `first_name last_name plan_is 并发 並發 合并 合併 优先 優先 先生 和平 再见 再見 设计师 設計師 分析师 分析師`,
	lookupCue: `what whats who whom when where which how_many how_much how_old how_long how_big how_tall how_far
		is_this is_there is_the is_it are_there does did list show get give_me tell_me look_up fetch define
		i_need price_of capital_of name_of current latest market_cap weather
		多少 什么 什麼 哪 谁 誰 几 幾 吗 嗎 何时 何時 是否 有没有 有沒有 列出 查 显示 顯示 告诉我 告訴我 看看 看一下
		股价 股價 市值 天气 天氣 汇率 匯率`,
	formatCue: `translate convert reformat format_this format_the format_as pretty-print* rewrite rephrase spell
		uppercase lowercase capitalize capitalise
		翻译 翻譯 转换 轉換 转成 轉成 格式化 换算 換算 改写 改寫 改成`,
	joinCue: `and but or also plus 和 与 與 及 但 或 还是 還是`,
	actionCue: `find load read plot chart draw drop clean join merge send email_me create open book check build write
		update delete save export run download summar* 找出 读取 讀取 画 畫 去掉 清洗 发送 發送 创建 創建 生成 导出 導出 总结 總結`,
	computeCue: `each every per by_month by_year average* mean median sum total* percent* share ratio rate growth grew
		rank* top most least highest lowest best worst largest biggest smallest cheapest fastest than between differ*
		never without except* exclud* both neither only same whose that_have that_has who_have who_has
		calculat* comput* solve probabilit* distribution cumulative change* increase* decrease* over since
		每 各 平均 中位 总 總 合计 合計 百分 占比 佔比 比例 率是 增长 增長 环比 環比 同比 排名 排序 最高 最低 最多 最少 最大 最小 最好
		更 超过 超過 高于 高於 低于 低於 差 除了 排除 从未 從未 没 沒 都 同时 同時 计算 計算 统计 統計 概率 機率 分布 累计 累計 变化 變化`,
	stepCue: `then after_that afterwards finally if unless for_each based_on followed_by
		然后 然後 再 接着 接著 之后 之後 最后再 如果 若 并 並 分别 分別 根据 根據`,
	analysisCue: `why analy* compar* versus vs explain* evaluat* assess* estimat* trend* correlat* recommend* suggest*
		should risk* impact* effect* cause* driv* implic* insight* review* propos* improv* segment* cohort* anomal*
		outlier* season* scenario* uncertain* valuation fundamental* weigh judge decide actually implement* fix model* plan
		为什么 為什麼 为何 為何 分析 比较 比較 对比 對比 解释 解釋 评估 評估 评价 評價 估算 估计 估計 趋势 趨勢 相关性 相關性
		建议 建議 应该 應該 该不该 該不該 风险 風險 影响 影響 作用 原因 改进 改進 异常 異常 季节性 季節性 情景 估值 方案
		到底 是不是 如何 怎么 怎麼 实现 實現 修复 修復 模型 判断 判斷`,
	thoroughCue: `thorough* comprehensive* in-depth in_depth rigorous* exhaustive* carefully step_by_step think_hard deep_dive
		深入 全面 详细 詳細 严格 嚴格 仔细 仔細 系统性 系統性 深度`,
	hardCue: `prove proof derive design_a design_an design_the architect* trade-off* tradeoff* trade_off* pros_and_cons
		root_cause* diagnos* debug* troubleshoot* investigat* figure_out deadlock* race_condition* memory_leak*
		forecast* predict* simulat* optimi* backtest* stress_test* stress-test* sensitivity monte_carlo regression*
		causal* confound* statistically significance hypothes* dcf discounted_cash overvalued undervalued
		strateg* refactor* critique audit
		证明 證明 推导 推導 设计 設計 架构 架構 权衡 權衡 取舍 取捨 利弊 优缺点 優缺點 根本原因 根因 归因 歸因 诊断 診斷 排查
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
