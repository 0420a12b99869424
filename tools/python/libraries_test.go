package python

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestStatisticsWorkConfined(t *testing.T) {
	needs(t, laterPackages...)
	c := newChat(t, Config{})
	c.is(`
import numpy as np, pandas as pd, scipy.stats, statsmodels.formula.api as smf
from sklearn import cluster, decomposition, ensemble, linear_model, mixture, model_selection, neighbors
X = np.random.default_rng(1).normal(size=(60, 3)); X[30:] += 9; y = np.arange(60) // 30
for model in [cluster.KMeans(2), cluster.DBSCAN(n_jobs=-1), decomposition.PCA(2), mixture.GaussianMixture(2),
              ensemble.HistGradientBoostingClassifier(max_iter=2), ensemble.RandomForestClassifier(3, n_jobs=-1)]:
    model.fit(X, y)
scores = [model_selection.cross_val_score(m, X, y, n_jobs=2).mean() for m in (neighbors.KNeighborsClassifier(), linear_model.LogisticRegression())]
fit = smf.ols('y ~ x', pd.DataFrame({'x': [1, 2, 3], 'y': [3, 5, 7]})).fit()
print(*scores, round(fit.params.x), scipy.stats.norm.cdf(0))`, "1.0 1.0 2 0.5")
}

func TestPoolsWorkAndProcessesSayWhyNot(t *testing.T) {
	c := newChat(t, Config{})
	c.is(`
import multiprocessing as mp, multiprocessing.pool, concurrent.futures as cf
for make in mp.Pool, mp.get_context('spawn').Pool, mp.pool.ThreadPool, cf.ProcessPoolExecutor, cf.ThreadPoolExecutor:
    with make(2) as pool: print(sum(pool.map(abs, [-1, -2])), end=' ')`, "3 3 3 3 3 ")
	for _, attempt := range []string{
		"mp.Process(target=print).start()",
		"import subprocess; subprocess.run(['ls'])",
		"import urllib.request; urllib.request.urlopen('http://127.0.0.1:9/')",
	} {
		c.fails(attempt, "has no network and can start no process")
	}
}

func TestRepeatedWarningsFold(t *testing.T) {
	newChat(t, Config{}).is(`
import logging, warnings
for i in range(46):
    warnings.warn(f"Glyph {20000 + i} ({chr(65 + i)}) is missing.")
    logging.getLogger('library').warning("No font %r", str(i))
warnings.warn("Not\nconverged", RuntimeWarning)
print('done')`, `done
[UserWarning: Glyph 20000 (A) is missing. (46 like this)]
[No font '0' (46 like this)]
[RuntimeWarning: Not converged]`)
}

func TestChartsShowChineseJapaneseAndKorean(t *testing.T) {
	needs(t, "matplotlib", "seaborn")
	c := newChat(t, Config{})
	if c.box.cfg.font == "" {
		t.Skip("needs the font Noto Sans CJK")
	}
	c.ok("import matplotlib.pyplot as plt")
	for _, setUp := range []string{"pass", "plt.rcParams['font.sans-serif'] = ['SimHei']", "import seaborn; seaborn.set_theme()"} {
		c.is(setUp+"\nplt.bar(['高价值客户', 'ひらがな', '한국어'], [1, -2, 3]); plt.title('分群', weight='bold'); plt.savefig('a.pdf')", "[The script ran and printed nothing.]")
	}
	c.ok("_ = plt.title('ภาษาไทย')", "missing from font") // the check can fail
}

func TestDataNeverBecomesAFormula(t *testing.T) {
	needs(t, corePackages...)
	out := t.TempDir()
	c := newChat(t, Config{Out: outIn(out)}, echo)
	c.ok(`
import csv, openpyxl, pandas as pd
def cells(name): return ' '.join(f'{c.data_type}:{c.value}' for row in openpyxl.load_workbook(name).active for c in row if c.value)`)
	for _, write := range []string{
		"df.to_excel(w)",
		"df.style.highlight_null().to_excel(w)",
		"df.astype('category').to_excel(w)",
	} {
		for engine, formula := range map[string]string{"openpyxl": "sheet['A3'] = '=SUM(1,2)'", "xlsxwriter": "sheet.write('A3', '=SUM(1,2)')"} {
			c.ok(`
df = pd.DataFrame({'=head': ['=1+1']}, index=['=label'])
with pd.ExcelWriter('a.xlsx', engine='`+engine+`') as w:
    `+write+`; sheet = w.sheets['Sheet1']; `+formula+`
cells('a.xlsx')`, "s:=head s:=label s:=1+1 f:=SUM(1,2)", "stays text")
		}
	}
	// A script that meant the formula does as it is told.
	c.ok(`
df = pd.DataFrame({'a': ['=B2*2']}); df.to_csv('a.csv')
with pd.ExcelWriter('a.xlsx', engine='openpyxl') as w:
    df.to_excel(w, index=False); w.sheets['Sheet1']['A3'] = df.a[0]
cells('a.xlsx')`, "s:a s:=B2*2 f:=B2*2")
	c.ok(`
row = (await echo(a=['=2+2', '@x']))['a']
book = openpyxl.Workbook(); book.active.append([*row, '=A1']); book.save('b.xlsx')
with open('b.csv', 'w') as f: csv.writer(f).writerow([*row, '=A1'])
cells('b.xlsx')`, "s:=2+2 s:@x f:=A1")
	holds(t, filepath.Join(out, "b.csv"), "'=2+2,'@x,=A1\r\n")

	got := c.ok(`
df = pd.DataFrame({'=h': ['=3+3', '+a', '-5%', '-', 'x', None], 'n': [-1.5, 1, 2, 3, 4, 5]})
df.to_csv('c.csv', index=False); pd.read_csv('c.csv').equals(df)`, "apostrophe")
	if !strings.HasPrefix(got.Text, "True") {
		t.Errorf("the script does not read back what it wrote: %s", got.Text)
	}
	holds(t, filepath.Join(out, "c.csv"), "'=h,n\n'=3+3,-1.5\n'+a,1.0\n-5%,2.0\n-,3.0\nx,4.0\n,5.0\n")
	c.ok("import docx; d = docx.Document(); d.add_paragraph(df.to_markdown()); d.save('memo.docx'); pd.DataFrame().to_csv()", "Saved for the user: memo.docx")
}
