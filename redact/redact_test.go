package redact

import (
	"regexp"
	"strings"
	"testing"
)

// fake returns n made-up characters of a key.
func fake(n int) string { return strings.Repeat("Ab3dE7fC9a", n/10+1)[:n] }

func pemKey(label, body string) string {
	return "-----BEGIN " + label + "-----\n" + body + "\n-----END " + label + "-----"
}

var (
	apiKey = "sk-" + "ant-api03-" + fake(40) + "_-" + fake(40)
	jwt    = "ey" + "J" + fake(30) + ".ey" + "J" + fake(60) + "." + fake(43)
	pem    = pemKey("RSA PRIVATE"+" KEY", fake(64)+"\n"+fake(64)+"\nAb==")
)

// secretive lists texts in which «» mark what each placeholder replaces.
var secretive = map[kind][]string{
	credential: {
		"«" + apiKey + "»", "use «" + apiKey + "».", "密钥是«" + apiKey + "»。",
		`{"out":"key\n«` + apiKey + `»\nnext"}`, `\u00a0«` + apiKey + "»", "k%3D«" + apiKey + "»", "\x1b[1;32m«" + apiKey + "»\x1b[0m",
		"«sk-" + "proj-" + fake(48) + "»", "«sk-" + strings.Repeat("a", 32) + "»", "«AKIA" + strings.ToUpper(fake(16)) + "»",
		"«" + jwt + "»", "jwt: «" + jwt + "».",
		"Bearer «" + fake(24) + "»", `curl -H "Authorization: Bearer «opaque»" x`, "authorization: Basic «dXNlcjpwYXNz»\nHost: x",
		`{"Authorization": "Bearer «` + fake(20) + `»"}`, "x-api-key: «" + fake(12) + "»", "Set-Cookie: «sid=abc; Path=/»\nok",
		"password=«hunter2»", "PASSWORD = '«two words»'", "DB_PASSWORD=«p&ss;w,rd!»\nPORT=1", "password: «swordfish»",
		"password=«<3you»", "password=b'«abc»'", "PASSWORD=«it's4me»\n", `["password=«abc»","x"]`, `Cookie: «a="1"; b="2"»`,
		`password="«(abc)»"`, "secret=«/" + fake(20) + "»", "密码是«hunter22»。", "password=«$ecret»", "password=«Summer(2024)x»", "PGPASSWORD=«x1y» psql", "SMTP_PASS=«" + fake(9) + "»",
		`{"password":"«a\"b»","user":"ada"}`, `{\"password\": \"«a\\\"b»\", \"n\": 1}`, `"log":"password=«abc»\nnext"`,
		`password="«cut off»`, `os.environ["API_KEY"] = "«abc»"`, `apiKey := "«abc»"`, `'client_secret' => '«abc»'`,
		"?user=a&access_token=«abc»&page=2", "Server=x;Pwd=«abc»;Database=y", "AccountKey=«" + fake(30) + "==»;Suffix=x",
		"aws_secret_access_key = «" + fake(20) + "/+" + fake(18) + "»", "GITHUB_TOKEN=«" + fake(20) + "»",
		"mysql --password «hunter2» db", "The password is «hunter22», I think.", "API key: «" + fake(20) + "»",
		"**Password:** «hunter2»", "**Password**: `«hunter2»`", "<password>«hunter2»</password>", "password：«hunter2»，好", "密码：«hunter2»，好",
		`password = """«hunter2»"""`, "password: |\n  «hunter2»\nuser: ada", `password: >-\n  «hunter2»\n`, `password: str = "«hunter2»"`,
		"password                         = «hunter2»", "CREATE USER ada WITH PASSWORD '«hunter2»';", "DB_PASSWORD_PROD=«hunter2»", "API_KEY_2=«abc»", "API key: «abc»\n", "Access token: Bearer «abc»",
		"SECRET_KEY_BASE=«abc»", "MAPS_KEY=«" + fake(20) + "»", "- name: DB_PASSWORD\n    value: «hunter2»", `{"name": "API_KEY", "value": "«abc»"}`,
		"https://ada:«s3cret»@example.com/a@b", "ftp://ada:«p@ss/w#rd»@example.com", `https:\/\/ada:«pw»@example.com`,
		"https://«" + fake(40) + "»@github.com/a/b", "root:«pw»@tcp(db:3306)/shop", "root:«p(w)»@tcp(db:3306)/shop",
	},
	privateKey: {
		"key:\n«" + pem + "»\nend", `"«` + strings.ReplaceAll(pem, "\n", `\n`) + `»\n"`, "private_key: «" + pem + "»",
		"«" + strings.ReplaceAll(pem, "\n", "\r\n  12 | ") + "»", "«" + pemKey("PGP PRIVATE"+" KEY BLOCK", "Version: 2\n\n"+fake(64)) + "»",
		"«" + pem[:130] + "» and there it was cut.", "…«" + pem[50:] + "»\n", "  «" + keyBody(1, 48, 64)[0] + "»\nand so on",
		"key=«MC4CAQAw" + fake(99) + "=»;", "«MIIEvQIBADAN" + fake(99) + "»", "«b3BlbnNzaC1rZXktdjEA" + fake(99) + "»",
		"client-key-data: «LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQpN" + fake(99) + "»\n",
	},
	connection: {
		"«postgres://ada:pw@db.example.com:5432/shop?sslmode=require»", "(«mongodb+srv://a:p(w@h1,h2/db»).",
		`"«redis://:pw@10.0.0.1:6379/0»"`, "jdbc:«sqlserver://db;user=a;password=b»", `x\n«mysql://db/shop»\nnext`,
	},
	address: {
		"«10.0.0.1»", "http://«192.168.100.200»:8080/", "«172.31.255.1»/24", "at «169.254.1.1».", `a\n«10.20.30.40»`,
		"[«fd12:3456::1»]:80", "«fe80::1ff:fe23:4567:890a»%eth0", "ip=='x' or ip==«10.0.0.1»",
	},
	host: {"«db.prod.internal»:5432", "https://«api-2.corp.INTERNAL»/v1", "ada@«mail.internal».", `a\n«db.internal»`},
	path: {
		"«/home/ada/.ssh/id_rsa»", "see «/etc/passwd».", `File "«/Users/ada/x.py»", line 3`, "file://«/root/a»", "«/home/张三/数据.csv»，好",
		`«C:\Users\nina\tax.xlsx»`, `"«C:\\Users\\nina»\"`, `"«\/home\/ada»"`, `a\n«/etc/hosts»\nb`, "PATH=«/home/a/bin»:/bin",
		"«/private/etc/hosts»", "«/mnt/c/Users/ada»", `"«C:\Users\Ada Lovelace\notes.txt»"`, "«/home/ada/My Files/a.csv» is big",
	},
}

// nearAddresses fail only in the parser, whose error is allocated.
const nearAddresses = "10.0.0.256 fd12:1:2"

var ordinary = []string{
	"", "Go 1.26.8 came out on 2026-10.10 at 10.30.", "v10.0.0.1, version 10.2.0.4, 10.0.19045.1, 1.10.0.0.1, nvidia-curand==10.3.2.106",
	"8.8.8.8 127.0.0.1 172.32.0.1 110.0.0.1", nearAddresses, "10.5,172.25,192.16,169.25", "fd:12:34:56:78:9a fd12: 00:fd12:1::2",
	"commit 3ae428f3b5143cc81da25af0271d8fa55bda3f05 id 123e4567-e89b-12d3-a456-426614174000",
	"task-ant-colony-optimization-2024 risk-adjusted-return-on-capital-v2 sk-learn-compatible-estimators",
	"hf_hub_download npm_config_registry ASIAPACIFICREGIONSALES", "Bearer bonds and bearer instruments. Use Bearer authentication.",
	"max_tokens=4096, input_tokens: 12, token: ETH, next_page_token=" + fake(20), `{"key":"a1b2c3d4e5","primary_key":"id2"}`,
	`password = getpass("Password: ")`, "password: str", "login <user> <password> now", "忘记密码是常事，密码是什么", "password=None", "api_key=api_key", "api_key = self.api_key", "password == other",
	"password: ${DB_PASSWORD}", "API_KEY=$API_KEY", "api_key=<your key>", "password: ********", "PASSWORD= make", `"password": {"type": "string"}`,
	"password_file=/run/db1 password_changed_at: 2026-01-02T10:00 api_key_id=a1b2c3d4e5 SORT_KEY=name", `password = ""`, "print('Bad password ', n, 'times')",
	"there is no API key: set it", "bad access token: Please log in",
	"Reset the password and the secret is out.", "Authorization: required", "Authorization: Bearer $TOKEN", "Cookie: chocolate chip", "PWD=/srv/app2/x",
	"https://example.com:8080/a@b https://example.com/home/ada https://medium.com/@ada ssh://git@github.com/a", "use postgres:// URLs",
	"jdk.internal.misc, the .internal suffix, a.internally", "and/or/etc/x ./etc/app.conf /homework/a /etc and /home/ are folders",
	pemKey("CERTIFICATE", fake(64)), "It starts with -----BEGIN PRIVATE" + " KEY----- and goes on.", "eyJhbGciOiJIUzI1NiJ9 alone",
	"café naïve → 数据 dir\\name \xff\x00",
}

var marked = regexp.MustCompile(`(?s)«.*?»`)

func unmark(s string) string { return strings.NewReplacer("«", "", "»", "").Replace(s) }

// check wants the same result from String, from a stream cut at each position,
// and from one that gets a byte at a time.
func check(t *testing.T, r *Redactor, in, want string) {
	t.Helper()
	if got := r.String(in); got != want {
		t.Errorf("String(%q)\n got %q\nwant %q", in, got, want)
		return
	}
	st := r.Stream()
	for i := range len(in) {
		if got := st.Write(in[:i]) + st.Write(in[i:]) + st.Flush(); got != want {
			t.Errorf("%q then %q\n got %q\nwant %q", in[:i], in[i:], got, want)
			return
		}
	}
	if got := streamed(r, in, 1); got != want {
		t.Errorf("%q by bytes\n got %q\nwant %q", in, got, want)
	}
}

// streamed writes s in pieces of the given sizes, over and over.
func streamed(r *Redactor, s string, sizes ...int) string {
	var out strings.Builder
	st := r.Stream()
	for i := 0; s != ""; i++ {
		n := min(len(s), sizes[i%len(sizes)])
		out.WriteString(st.Write(s[:n]))
		s = s[n:]
	}
	return out.String() + st.Flush()
}

func TestSecrets(t *testing.T) {
	r := New(Config{})
	for k, texts := range secretive {
		for _, s := range texts {
			want := marked.ReplaceAllLiteralString(s, placeholders[k])
			check(t, r, unmark(s), want)
			check(t, r, want, want)
		}
	}
}

func TestEveryProviderAndName(t *testing.T) {
	r := New(Config{})
	for _, list := range providers {
		for _, p := range list {
			body := fake(p.length)
			if !p.body.has('a') {
				body = strings.ToUpper(body)
			}
			check(t, r, "("+p.prefix+body+")", "([REDACTED_CREDENTIAL])")
		}
	}
	for _, n := range names {
		if n.secrecy != public {
			check(t, r, "x_"+n.suffix+"="+fake(12)+"=1", "x_"+n.suffix+"=[REDACTED_CREDENTIAL]")
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	r := New(Config{Secrets: []string{apiKey}})
	for _, s := range ordinary {
		check(t, r, s, s)
		if n := testing.AllocsPerRun(10, func() { r.String(s) }); n > 0 && s != nearAddresses {
			t.Errorf("String(%q) allocates %v times", s, n)
		}
	}
}

func TestLiteralSecrets(t *testing.T) {
	r := New(Config{OnlySecrets: true, Secrets: []string{"", "pw", "open sesame\n", "sesame street", `p@ss/"é<word`}})
	for _, s := range []string{
		"«pw» upward pwd «pw»", "x«open sesame»x", "«open sesame street»", "open sesam", `\n«pw»`,
		`«p@ss/"é<word»`, `«p@ss/\"é<word»`, `«p@ss/\"é\u003cword»`, `«p@ss/\"\u00e9<word»`, `«p@ss\/\"é<word»`, "«p%40ss%2F%22%C3%A9%3Cword»",
		apiKey + " 10.0.0.1 /etc/passwd",
	} {
		check(t, r, unmark(s), marked.ReplaceAllLiteralString(s, placeholders[credential]))
	}
	check(t, New(Config{Secrets: []string{"open sesame"}}), "password=open sesame!", "password=[REDACTED_CREDENTIAL]!")
}

func TestWeakSecretsAreHiddenOnlyAsSecrets(t *testing.T) {
	r := New(Config{OnlySecrets: true, Weak: []string{"postgres", "p@ss"}})
	for _, s := range []string{
		"PGPASSWORD=«postgres» psql -U postgres", "postgres://postgres:«postgres»@postgres/postgres", "app:«p%40ss»@tcp(db)/shop",
		"{user=postgres,password=«postgres»}", "The password is «postgres».", "**Password:** `«postgres»`", "ALTER ROLE postgres PASSWORD '«postgres»'",
		"login postgres password «postgres»", "Authorization: Bearer «postgres»", "- name: DB_PASSWORD\n  value: «postgres»",
		`{"user":"postgres","password":"«postgres»","note":"pwd=«postgres»"}`,
		"db:5432:postgres:postgres:«postgres»\n*:*:*:al:«p@ss»\n", "mysql -upostgres -p«postgres» postgres", "mkdir -p postgres", "a:b:c:postgres x-ppostgres",
		`{"columns":["password","postgres"],"token":"other"}`, "password,postgres\n", "SELECT * FROM postgres", "image:postgres mailto:postgres@example.com",
		`password authentication failed for user "postgres"`, "password=postgresql password=other", "primary_key=postgres",
	} {
		want := marked.ReplaceAllLiteralString(s, placeholders[credential])
		check(t, r, unmark(s), want)
		if got := string(r.JSON([]byte(unmark(s)))); got != want {
			t.Errorf("as JSON, got %s, want %s", got, want)
		}
	}
	if got := r.JSON([]byte(`{"Authorization":"Bearer postgres"}`)); strings.Contains(string(got), "postgres") {
		t.Errorf("got %s", got)
	}
}

func TestPatterns(t *testing.T) {
	for pattern, s := range map[string]string{
		`\bEMP-\d+\b`:    "«EMP-1» TEMP-2 EMP-3x «EMP-45»",
		`^a+|b+$`:        "«aa» aa bb «bb»",
		`(?m)^pin: .*$`:  "«pin: 1 2»\nno pin: 3\n«pin: 4»",
		`(?s)BEGIN.*END`: "a «BEGIN\nEND\nEND» b",
		`x*`:             "a«xx»b",
		`(?i)ok`:         "«O\u212a» é «ok»",
		`机密\p{Han}+`:     "这是«机密文件» ok",
	} {
		r := New(Config{Patterns: []*regexp.Regexp{regexp.MustCompile(pattern)}})
		check(t, r, unmark(s), marked.ReplaceAllLiteralString(s, placeholders[custom]))
	}
}

func TestNilChangesNothing(t *testing.T) {
	var r *Redactor
	check(t, r, apiKey, apiKey)
	if doc := `"` + apiKey + `"`; string(r.JSON([]byte(doc))) != doc {
		t.Error("JSON changed the document")
	}
}
