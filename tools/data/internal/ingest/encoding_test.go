package ingest

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestDetectedEncodings(t *testing.T) {
	for _, c := range [][2]string{
		{"gbk", "北京市 上海市 广东省 深圳 杭州 成都"},
		{"big5", "臺北市 高雄市 新竹縣 台中市 桃園市 薪資 轉帳 電話費"},
		{"shift_jis", "東京都 大阪府 北海道 愛知県 福岡県 神奈川県"},
		{"shift_jis", "セブンイレブン ローソン 東京電力 ｽﾀｰﾊﾞｯｸｽ"},
		{"euc-kr", "서울특별시 부산광역시 경기도 인천 대구"},
		{"windows-1250", "Łódź Kraków Gdańsk Wrocław Poznań Białystok Częstochowa Świnoujście"},
		{"windows-1251", "Оплата_товаров Перевод_на_карту Пополнение_счета Комиссия_за_обслуживание"},
		{"windows-1252", "Müller_GmbH Bäckerei Straßenbahn Gebühr Überweisung"},
		{"windows-1252", "Prélèvement Café Virement_reçu Hôtel Dépôt"},
		{"windows-1252", "José_García François Bjørn O’Neil Nuñez"},
		{"windows-1252", "£4_tea £5_rice"},
		{"windows-1252", "São_Paulo Cartão Transferência Salário"},
		{"windows-1256", "القاهرة الرياض جدة المدينة"},
	} {
		file, want := "name,amount\n", "name|amount"
		for i, word := range strings.Fields(c[1]) {
			word = strings.ReplaceAll(word, "_", " ")
			file, want = file+fmt.Sprintf("%s,%d\n", word, 50-i), want+fmt.Sprintf(" / '%s'|%d", word, 50-i)
		}
		checkCSV(t, []example{{c[0], encoded(encodingNamed(c[0]), file), want, "not UTF-8"}})
	}
}

func TestValidatorAgreesWithUTF8(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "é", "北", "😀", "\xe5", "\x8c", "\xf0\x9f", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 5).Draw(t, "pieces"), "")
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		_, err := io.ReadAll(textFile{}.decode(io.MultiReader(strings.NewReader("abc"+text[:cut]), iotest.OneByteReader(strings.NewReader(text[cut:])))))
		if (err == nil) != utf8.ValidString(text) {
			t.Fatalf("%q: %v", text, err)
		}
	})
}

func TestMarkupIsReadAsDeclared(t *testing.T) {
	const (
		city = "\xdeehir" // in windows-1254, and as valid in windows-1252
		rows = "<tr><td>a<td>12<tr><td>b<td>30"
		foot = "<tfoot><tr><td>Toplam<td>42"
		want = "|n / 'a'|12 / 'b'|30"
	)
	page := func(charset, body string) string {
		return `<html><meta http-equiv="Content-Type" content="text/html; charset=` + charset + `"><table><tr><th>` + city + "<th>n" + body
	}
	for _, e := range []example{
		{"a page", page("windows-1254", rows), "Şehir" + want, "windows-1254"},
		{"a page that is not the UTF-8 that it says", page("utf-8", rows), "Þehir" + want, "windows-1252"},
		{"XML", `<?xml version="1.0" encoding='ISO-8859-9'?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet><Row><Cell><Data>` + city +
			"</Data></Cell></Row><Row><Cell><Data>a</Data></Cell></Row></Worksheet></Workbook>", "Şehir / 'a'", "windows-1254"},
		{"a foot before the body", page("latin5", foot+"</tfoot>"+rows+"</table>"), "Şehir" + want, "row of totals"},
		{"a foot without end tags", page("latin5", foot+"<tbody>"+rows), "Şehir" + want, "row of totals"},
		{"a foot after the body", page("latin5", rows+foot+"</table>"), "Şehir" + want, "row of totals"},
	} {
		t.Run(e.name, func(t *testing.T) {
			f, err := Workbook(t.Context(), save(t, "t.xls", e.file), options(t))
			e.check(t, f, err)
		})
	}
}
