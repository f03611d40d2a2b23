//! `exclude` hides a value in text wherever a format names it, and changes nothing else.

use std::time::{Duration, Instant};

use crate::common::budget::pick_layout;
use crate::common::generate::ValueGenerator;
use serde_json::{Value, json};
use tool_output_format::{
    ErrorKind, Labels, Layout, Registry, TableStyle, ToolOutputFormat, format_tool_output,
};

const MARKER: &str = "[excluded]";
const PATHS: [&str; 3] = ["*password", "*api_key", "vault.code"];

/// The text that a formatter's output becomes, which no layout changes.
fn hide_paths(paths: &[&str], text: &str) -> String {
    let registry = Registry::new();
    let output = text.to_owned();
    registry.register_formatter("tool", move |_: &u8| output.clone());
    let format = ToolOutputFormat::new().exclude(paths).registry(registry);
    format.format_for_tool("tool", &0)
}

fn hide_secrets(text: &str) -> String {
    hide_paths(&PATHS, text)
}

/// Checks that exactly the parts of `template` between `«` and `»` are hidden, idempotently.
fn check_template(template: &str) -> Result<(), String> {
    let input = template.replace(['«', '»'], "");
    let pieces = template.split(['«', '»']).enumerate();
    let expected: String = pieces
        .map(|(index, it)| if index % 2 == 1 { MARKER } else { it })
        .collect();
    // The output escapes control characters and drops trailing white space.
    let rendered = hide_paths(&[], &expected);
    for text in [&input, &expected] {
        let actual = hide_secrets(text);
        if actual != rendered {
            return Err(format!(
                "input:    {text:?}\nactual:   {actual:?}\nexpected: {rendered:?}"
            ));
        }
    }
    Ok(())
}

#[track_caller]
fn assert_templates(templates: impl IntoIterator<Item = impl AsRef<str>>) {
    let results = templates.into_iter().map(|it| check_template(it.as_ref()));
    let failures: Vec<_> = results.filter_map(Result::err).collect();
    assert!(
        failures.is_empty(),
        "{} failures\n{}",
        failures.len(),
        failures[..failures.len().min(25)].join("\n\n")
    );
}

// In these templates, `§` stands for a secret of letters, digits and harmless punctuation.

const SHELL: &[&str] = &[
    "HOST=db1\nexport DB_PASSWORD=«§»\nPORT=5432",
    "PASSWORD=«§ with spaces» # rotated\nA=1",
    "PASSWORD=«§&x;y,z)»\nA=1",
    "PASSWORD=\"«§ \\\" §»\" # note\nA='x'",
    "API_KEY='«§\nline two §»'\nA=1",
    "PASSWORD='«§'\\''§»'\nA=1",
    "PASSWORD=\nA=1",
    "# PASSWORD=«§»\nA=1",
    "PGPASSWORD=«§» PGUSER=ab psql",
    "docker run -e DB_PASSWORD=«§» -p 80:80 image",
    "mysql --password=«§» --host db1",
    "login --api-key «§» --verbose",
    "login --password '«§ §»' --verbose",
    "java -Ddb.password=«§» -jar app.jar",
    "login --password \\\n  «§» --verbose",
    "PASSWORD=«§»; echo done",
    "ENV DB_PASSWORD «§»\nEXPOSE 80",
];

const YAML: &[&str] = &[
    "db:\n  host: db1\n  password: «§ and more» # note\n  port: 5432",
    "password: '«it''s §»'\nport: 1",
    "password: \"«§\n  §»\"\nport: 1",
    "password: «§\n  folded §»\nport: 1",
    "db:\n  password: |\n    «§\n\n    §»\n  port: 1",
    "password: !!binary >-\n  «§»\nport: 1",
    "password:\n  «old: §\n  new: §»\nport: 1",
    "password:\n«- §\n- §»\nport: 1",
    "password:\nport: 1",
    "db: {user: ab, password: «§», port: 1}",
    "password: «[§, §]»\nport: 1",
    "users:\n- password: «§»\n  id: 1\n- id: 2\n  password: «§»",
    "env:\n  - name: DB_PASSWORD\n    value: «§»\n  - name: PORT\n    value: \"80\"",
    "env:\n- value: 80\n  name: PORT\n- value: «§»\n  name: API_KEY\n- name: A\n  value: b",
    "env: [{name: API_KEY, value: «§»}, {name: A, value: b}]",
    "environment:\n  - DB_PASSWORD=«§»\n  - A=1",
    "args:\n  - --password\n  - «§»\n  - --verbose",
    "vault:\n  port: 1\n  code: «§»\nzip:\n  code: 75001",
    "- - password\n  - «§»\n- - host\n  - db1",
    "vault: {code: «§»}\ncode: 7",
];

const CONFIGURATION: &[&str] = &[
    "[db]\npassword = \"«§»\" # note\nport = 1",
    "[vault]\n# note\ncode = '«§»'\n[zip]\ncode = 75001",
    "password = \"\"\"«\n§ \"quoted\"\n§»\"\"\"\nport = 1",
    "db = { user = \"ab\", password = \"«§»\" }",
    "password = «[\n  \"§\",\n  \"§\",\n]»\nport = 1",
    "\"api key\" = \"«§»\"\nvault.code = «§»",
    "[client]\npassword = «§ §»\nport = 1",
    "[password]\n«old = §\nnew = §»\n\n[other]\nport = 1",
    "[[env]]\nname = \"API_KEY\"\nvalue = \"«§»\"\n[[env]]\nname = \"A\"\nvalue = \"b\"",
    "spring.datasource.password=«§\\\n  §»\nserver.port=1",
    "password = <<EOT\n«§\n§»\nEOT\nport = 1",
    "mail.password «§»\nmail.port 25",
    "mail.password:«§»\nmail.port:25",
];

const HTTP: &[&str] = &[
    "GET /a HTTP/1.1\nX-Api-Key: «Bearer §»\nAccept: text/plain",
    "> X-Api-Key: «§»\n> Accept: */*",
    "curl -H 'X-Api-Key: «§»' -H \"Accept: a\" example.com",
    "Cookie: theme=dark; api_key=«§»; lang=en",
    "Set-Cookie: api_key=«§»; Path=/; HttpOnly",
    "GET /v1?api_key=«§»&page=3 HTTP/1.1",
    "see (https://example.com/?a=1&password=«§») or ask",
    "next=https%3A%2F%2Fa%3Fpassword%3D«§»%26b%3D2",
    "password=«§»&user=ab",
    "user%5Bpassword%5D=«§»&user[api_key]=«§»&a=1",
    "Server=db1;User Id=ab;Password=«§ §»;Timeout=3",
    "Password=«§»;User Id=ab",
    "Driver={x};Password=«{§;§}»;A=1",
    "url: postgres://ab:«§@§»@db1:5432/app?a=b@c",
    "redis://:«§»@cache and http://host:80/a@b",
];

const DEBUG_OUTPUT: &[&str] = &[
    "level=info password=«§» user=ab",
    "level=info password=\"«§ §»\" user=ab",
    "msg=\"login with password=«§» failed\" user=ab",
    "name=api_key value=«§» ok=1",
    "Config { user: \"ab\", password: \"«§»\", port: 1 }",
    "Config {\n    password: Some(\n        \"«§»\",\n    ),\n    port: 1,\n}",
    "Config { api_key: «Key { inner: \"§\" }», port: 1 }",
    "User(name='ab', password='«§»', id=1)",
    "User(name=ab, password=«§», id=1)",
    "User(password=«datetime.date(1990, 1, 2)», id=1)",
    "{user=ab, password=«§»}",
    "login failed for ab with password: «§»",
    "user: ab, password: «§», port: 1",
    "**Password:** «§»",
    "Api Key: «§»\nRegion: eu",
];

const XML: &[&str] = &[
    "<db><user>ab</user><password>«§»</password></db>",
    "<s:Password type=\"text\">\n  «<![CDATA[§]]>»\n</s:Password>",
    "<db user=\"ab\" password=\"«§»\" port='1'/>",
    "<add key=\"ApiKey\" value=\"«§»\"/><add key=\"A\" value=\"b\"/>",
    "<property name=\"password\">«§»</property>",
    "<key>Password</key>\n<string>«§»</string>\n<key>A</key>\n<string>b</string>",
    "<password value=\"«§»\"/><input type=\"password\" name=\"password\" value=\"«§»\">",
    "<vault><code>«§»</code></vault><code>7</code>",
    "<db><password>«§»",
];

const LISTS: &[&str] = &[
    "got [\"password\",\"«§»\"]",
    "got [('host', 'db1'), ('password', '«§»')]",
    "got [('password', '«§»'), ('host', 'db1')]",
    "ran [\"login\", \"--password\", \"«§»\", \"--verbose\"]",
    "got [\"A=1\", \"DB_PASSWORD=«§ §»\"]",
    "got [[\"id\",\"password\",\"city\"],[1,\"«§»\",\"Lyon\"],[2,\"«§»\",\"Graz\"]]",
    "got {\"columns\":[\"id\",\"password\"],\"rows\":[[41,\"«§»\"]]}",
    "got {'rows': [('«§»', 41)], 'fields': [{'name': 'password'}, {'name': 'id'}]}",
    "got {\n \"columns\": [\"password\", \"id\"],\n \"rows\": [\n  [\"«§»\", 1],\n  [\"«§»\", 2]\n ]\n}",
];

const TABLES: &[&str] = &[
    "id,password,city\n1,«§»,Lyon\n2,\"«§,\"\"b»\",Graz\n3,,Bern",
    "password,id\n«§»,1\n«§»,2",
    "Staff list\n\nid;Password;city\n1;\"«§\n§»\";Lyon\n;;\n\n2;«§»;Graz",
    "id\tcity\tapi_key\nab\tLyon\t«§»\ncd\tGraz\t«§»",
    "id, password, city\n1, «§», Lyon",
    "key,value,source\nhost,db1,file\npassword,«§»,file",
    "| id | password |\n|---|---|\n| 1 | «§ \\| §» |\n\nNo more rows, sorry.",
    " id | password | city\n----+----------+------\n  1 | «§»  | Lyon\n(1 row)",
    "-[ RECORD 1 ]---\nid       | 1\npassword | «§»\ncity     | Lyon",
    "+----+----------+\n| id | password |\n+----+----------+\n|  1 | «§» |\n+----+----------+",
    "┌──┬────────┐\n│id│password│\n├──┼────────┤\n│1 │«§»│\n└──┴────────┘",
    "NAME   API KEY        AGE\nweb    «§»     3d\ndb     «§»     5d",
    "CONTAINER ID   IMAGE   PASSWORD       PORTS   NAMES\nabc            nginx   «§»   80/tcp  web",
    "USER PASSWORD\nab «§»\ncd «§»",
    "Key         Value\n---         -----\nhost        db1\npassword    «§»",
];

const ALL_FORMATS: [&[&str]; 8] = [
    SHELL,
    YAML,
    CONFIGURATION,
    HTTP,
    DEBUG_OUTPUT,
    XML,
    LISTS,
    TABLES,
];

#[track_caller]
fn assert_format(templates: &[&str]) {
    assert_templates(templates.iter().map(|it| it.replace('§', "hunter2xyz")));
}

#[test]
fn hides_values_in_shell_and_dotenv() {
    assert_format(SHELL);
}

#[test]
fn hides_values_in_yaml() {
    assert_format(YAML);
}

#[test]
fn hides_values_in_toml_ini_and_properties() {
    assert_format(CONFIGURATION);
}

#[test]
fn hides_values_in_headers_urls_and_connection_strings() {
    assert_format(HTTP);
}

#[test]
fn hides_values_in_logs_and_debug_output() {
    assert_format(DEBUG_OUTPUT);
}

#[test]
fn hides_values_in_xml() {
    assert_format(XML);
}

#[test]
fn hides_items_of_lists_in_text() {
    assert_format(LISTS);
}

#[test]
fn hides_columns_of_tables() {
    assert_format(TABLES);
}

#[test]
fn hides_every_candidate_cell_of_a_ragged_row() {
    assert_templates([
        "id,password,city\n1,«a1»,«b2»,Lyon\n«c3»,«Graz»\n3,«d4»,Bern\n«4»,«e5»",
        "id,password,city\n«1»,«\"a1»\n2,\"«b2»\",Graz",
        "|id|password|city|\n|-|-|-|\n|1|«a»|«b»|Lyon|\n|«2»|«cut»",
        "NAME   PASSWORD   AGE\nlong-name-of-a-pod   «a1»   3d\nweb    «cut»",
        "ID   IMAGE   PASSWORD   PORTS   NAMES\nab   nginx   «a1»                 web",
        "  PID USER     PASSWORD CMD\n    1 root     «a1»       init --now\n12345 ab       «b2»       sh",
    ]);
}

#[test]
fn hides_json_members_after_comments() {
    for comment in ["// prod\n", "/* a, b */ "] {
        assert_eq!(
            hide_secrets(&format!("{{\"password\": {comment}\"a1\", \"port\": 1}}")),
            format!("{{\"(excluded)\": {comment}null, \"port\": 1}}")
        );
    }
    assert_templates(["{\n  // note\n  password: '«a1»', // prod\n  port: 1,\n}"]);
}

#[test]
fn keeps_json_valid_when_a_number_in_a_tuple_is_hidden() {
    let tuple = r#"["password",1234]"#;
    let expected = r#"["password","[excluded]"]"#;
    assert_eq!(hide_secrets(tuple), expected);
    assert_eq!(
        hide_secrets(&json!([tuple]).to_string()),
        json!([expected]).to_string()
    );
}

#[test]
fn keeps_prose() {
    assert_templates([
        "invalid password: too short",
        "Error: the password: must have 8 characters",
        "Enter your name, password, and city.\nThen save it, and wait.",
        "Use --password to set it, as in --password <PASSWORD>.",
        "## Password\n\nChoose a long one.",
        "src/password.rs:12:fn main() {}",
        "Password changed",
        "adding variable DB_PASSWORD\nadding variable REGION\nadding variable ZONE",
        "ok auth/password 1.174s\nFAIL",
        "id,method,city\n1,token,Lyon\n2,password,Graz\n3,token,Bern",
    ]);
}

#[test]
fn hides_only_literals_in_source_code() {
    assert_templates([
        "struct Login {\n    pub password: String,\n    api_key: Option<Secret>,\n}",
        "fn login(user: &str, password: &str) -> bool {",
        "let password = read_line()?;\nlet api_key = \"«a1»\".to_owned();",
        "const API_KEY: &str = \"«a1»\";",
        "def login(user, password: str = \"«a1»\", api_key=None):\n    self.password = password",
        "password = os.environ[\"DB_PASSWORD\"]\nconnect(user=name, password=secret)",
        "if not password:\n    raise Missing()\nif password == \"«a1»\":\n    return",
        "password = input(\"Password: \")\nprint(\"password=\" + password)",
        "login({ user, password: form.password });\nconst apiKey = process.env.KEY || '«a1»';",
        "connect(\n    password=settings.secret,\n    port=1,\n)",
        "import {\n  user, password,\n  city, zip,\n} from 'form';",
        "type User struct {\n\tPassword  string\n\tCity      string\n}",
        "PASSWORD=${DB_PASSWORD}\napi_key: ${{ secrets.KEY }}",
        "post(json={\"password\": password, 'api_key': self.api_key})",
        "if done:\n    return password\nelif ch == quote:\n    password += ch",
        "settings['password'] = '«a1»'",
    ]);
}

#[test]
fn hides_values_that_no_separator_precedes() {
    assert_templates([
        "machine example.com login ab password «hunter» account x",
        "machine example.com\n  login ab\n  password «hunter»\nmachine example.org",
        "password «hunter»\nport 1",
        "password \"«hunter two»\"\nport 1",
        "started\nusing api_key «ghp_a1b2c3» for ab",
        "CREATE USER ab WITH PASSWORD '«hunter»' VALID UNTIL 'infinity';",
        "auth: Some(Password(\"«hunter»\")), user: \"ab\"",
        "Login { auth: Password(«1234») }",
        "client.setPassword(\"«hunter»\");\nget_password(\"db\");",
        "Failed password for root from 10.0.0.1\npassword expired\nlogin failed",
    ]);
}

#[test]
fn hides_values_that_resemble_code_outside_source_code() {
    assert_templates([
        "db:\n  password: «my_pass()»\n  port: 1",
        "password: «Tr<oub>ador»",
        "password: «string»\nuser: ab",
        "[db]\npassword = «my.password»\nuser = ab",
        "{user: ab, password: «hunter»,\n port: 1}",
        "User(\n  name=ab,\n  password=«hunter»,\n)",
        "calling login(user=ab, password=«hunter»)",
        "def load(path):\n    return \"\"\"\npassword = «hunter»\napi_key: «swordfish»\n\"\"\"",
        "    connect(user)\nValueError: User(name=ab, password=«hunter»)\n{password=«hunter», a=1}",
        "let a = 1;\nServer=db1;Password=«Hunter»;\napi_key: «Correct horse battery»",
        "def f():\n    pass\n\"id\",\"Full name\",\"password\"\n1,a b,«hunter»",
        "def f():\n    pass\nname   password\nab     «hunter»",
        "password = os.getenv(\"PIN\", \"«hunter»\")\nlet api_key = «vec![\"a\"]»;",
        "let a = 1;\n$ cat app.cfg\npassword = «hunter(two)»",
    ]);
}

#[test]
fn keeps_arguments_and_expressions_in_source_code() {
    assert_templates([
        "def login(\n    user, city, password\n):\n    send(user, city, zip)\n    a, b, c = d",
        "use form::{password, City};\nlet (a, b) = split();",
        "def login(given):\n    password = given\n    return {\"password\": given, \"a\": 1}",
        "fn f() {\n    if password == EMPTY {\n        g();\n    }\n    password = None;\n}",
        "def f(a: dict[Password, str]):\n    \"\"\"\n    :param password: The one to use\n    \"\"\"",
        "url = f\"https://example.com/?password={password}&a=1\"",
        "The user is asked for a password, if required.\nThen it is saved, as before.",
    ]);
}

#[test]
fn hides_columns_of_sql_and_of_tables_with_single_spaces() {
    assert_templates([
        "INSERT INTO users (id, password) VALUES (1, '«a»'), (2, '«b»');",
        "id user password\n1 ab «hunter»",
        "user password\nab «hunter»\ncd «swordfish»",
    ]);
}

#[test]
fn keeps_the_fields_and_the_notice_after_a_secret() {
    assert_templates([
        "      id: 1\npassword: «a1»\n    city: Lyon",
        "Password: «a1»    Expires: tomorrow",
        " id | password\n----+---------\n  1 | «a1»\n  2 | \n(2 rows)",
        "PASSWORD=\"«a1»\nCITY=\"Lyon\"",
        "a.yml:4:password:\nb.yml:9:    port: 1",
        "## password (2)\n«|a|\n|-|\n|1|»\n\nShowing 1 of 2 rows (1 left out).",
    ]);
}

/// Puts `template` in one of the contexts in which tools print text.
fn wrap_template(template: &str, context: usize) -> String {
    let prefix_lines = |get_prefix: fn(usize) -> String| {
        let lines = template.split('\n').enumerate();
        Vec::from_iter(lines.map(|(index, line)| get_prefix(index + 1) + line)).join("\n")
    };
    match context {
        0 => template.replace('\n', "\r\n"),
        1 => format!("\u{feff}{template}"),
        2 => format!("It's a 3\" reply (see below):\n\n{template}"),
        3 => prefix_lines(|number| format!("2026-03-02T09:15:{number:02}Z ")),
        4 => prefix_lines(|_| "+".to_owned()),
        5 => prefix_lines(|number| format!("conf/app.cfg:{number}:")),
        6 => prefix_lines(|number| format!("{number:6}\t")),
        7 => prefix_lines(|_| "\x1b[32m".to_owned()).replace("password", "\x1b[1mpassword\x1b[0m"),
        8 => format!("sent {}", json!({"body": template, "n": 1})),
        9 => format!("sent {}", json!(json!([template]).to_string())),
        10 => format!("@@ -1,9 +0,0 @@\n{}", prefix_lines(|_| "-".to_owned())),
        11 => prefix_lines(|_| "Jan  7 12:00:01 host app[1]: ".to_owned()),
        12 => template.replace('\n', "\r"),
        _ => template.to_owned(),
    }
}

const CONTEXT_COUNT: usize = 14;

#[test]
fn planted_secret_is_hidden_and_the_surrounding_text_is_unchanged() {
    let mut templates = Vec::new();
    for seed in crate::common::get_seeds(1) {
        let mut rng = fastrand::Rng::with_seed(seed);
        for template in ALL_FORMATS.concat() {
            for context in 0..CONTEXT_COUNT {
                let tail: String = (0..6).map(|_| rng.alphanumeric()).collect();
                let secret = format!(
                    "s3{}{tail}9",
                    rng.choice(['_', '-', '!', '+', '*', '~']).unwrap()
                );
                templates.push(wrap_template(&template.replace('§', &secret), context));
            }
        }
    }
    assert_templates(templates);
}

#[test]
fn planted_secret_appears_in_no_output() {
    let format = ToolOutputFormat::new().exclude(PATHS);
    for (index, template) in ALL_FORMATS.concat().into_iter().enumerate() {
        let text = wrap_template(template, index % CONTEXT_COUNT).replace(['«', '»'], "");
        let text = text.replace('§', "SECRET1xyz");
        for output in [
            format.auto_format(&text),
            format.auto_format(&json!([{"id": 1, "body": text, "next": "x"}])),
            format
                .clone()
                .exact_text(true)
                .max_chars(150)
                .auto_format(&text),
            format.format_error(&text, None),
        ] {
            assert!(!output.contains("SECRET"), "{text}\n\n{output}");
        }
    }
}

#[test]
fn hides_items_that_a_list_names_in_data() {
    let format = ToolOutputFormat::new().exclude(PATHS);
    for template in [
        r#"["password", "§"]"#,
        r#"{"headers": [["X-Api-Key", "§"], ["Accept", "*/*"]]}"#,
        r#"{"headers": [["Accept", "*/*"], ["X-Api-Key", "§"], ["Host", "a"]]}"#,
        r#"[["password", "id"], ["§", 1], ["§", 2]]"#,
        r#"{"values": [["id", "password", "city"], [1, "§", "Lyon"]]}"#,
        r#"{"argv": ["login", "--api-key", "§", "--password=§", "--verbose"]}"#,
        r#"{"vault": [["code", "§"]], "zip": [["code", 75001]]}"#,
        r#"{"required": ["password", "city"], "Env": ["DB_PASSWORD=§", "LANG=C"]}"#,
    ] {
        let parse = |secret| serde_json::from_str::<Value>(&template.replace('§', secret)).unwrap();
        assert_eq!(
            format.auto_format(&parse("hunter2")),
            format_tool_output(&parse(MARKER))
        );
    }
}

#[test]
fn skipping_items_does_not_separate_a_flag_from_its_value() {
    let mut arguments = vec!["-v"; 60];
    arguments.extend(["--password", "SECRET"]);
    let format = ToolOutputFormat::new()
        .exclude(PATHS)
        .offset(61)
        .max_rows(1);
    let output = format.auto_format(&arguments);
    assert!(
        output.contains("excluded") && !output.contains("SECRET"),
        "{output}"
    );
}

fn generate_secret(generator: &mut ValueGenerator, index: usize) -> Value {
    let secret = format!("SECRET{index}");
    match generator.0.u8(..8) {
        0 => json!(format!(
            "{}{secret}{}{secret}",
            generator.generate_text(),
            generator.generate_text()
        )),
        1 => json!(format!("{secret}\n\n## {secret}\n```\n{secret}")),
        2 => json!([secret, generator.generate_text(), secret]),
        3 => json!({"a": secret, "b": [generator.generate_text(), secret]}),
        4 => Value::from_iter(
            (0..5).map(|n| json!({"n": n, "a": format!("{secret}-{n}"), "b": secret})),
        ),
        5 => json!(format!("{secret} ").repeat(30) + "end"),
        _ => json!(secret),
    }
}

/// A generated value in which each secret is under an excluded name.
fn generate_value_with_secrets(generator: &mut ValueGenerator) -> Value {
    let name = generator.pick_one(&["password", "db_password", "apiKey", "X-API-KEY"]);
    let row_count = generator.pick_one(&[1, 2, 3, 12, 40]);
    let shape = generator.0.u8(..8);
    let period = generator.pick_one(&[1, 1, 9, 100]);
    let is_sparse = generator.0.u8(..5) == 0;
    let secret_seed = generator.0.u64(..);
    let get_secret = |row: usize| {
        let index = if (row + 1).is_multiple_of(period) {
            row
        } else {
            0
        };
        generate_secret(&mut ValueGenerator::new(secret_seed), index)
    };
    let get_name = |row: usize| {
        if row == row_count / 2 {
            name.to_owned()
        } else {
            format!("k{row}")
        }
    };
    let get_value = |row: usize| {
        if row == row_count / 2 {
            get_secret(row)
        } else {
            json!(row)
        }
    };
    let rows = 0..row_count;
    let planted = match shape {
        0 => {
            json!({"note": generator.generate_text(), name: get_secret(0), "next": generator.generate_text()})
        }
        1 => Value::from_iter(
            rows.map(|row| json!({"name": get_name(row), "value": get_value(row)})),
        ),
        2 => Value::from_iter(
            rows.map(|row| (get_name(row), json!({"a": get_value(row), "b": row}))),
        ),
        3 => {
            json!({"columns": ["id", name], "rows": Value::from_iter(rows.map(|row| json!([row, format!("SECRET{row}")])))})
        }
        4 => Value::from_iter(
            rows.map(|row| json!({"id": row, "vault": {"code": get_secret(row), "n": row}})),
        ),
        _ => Value::from_iter(rows.map(|row| {
            let mut record = json!({"id": row, "note": generator.generate_text()});
            if !is_sparse || row % 7 == 0 {
                record[name] = get_secret(row);
            }
            record
        })),
    };
    match generator.0.u8(..4) {
        0 => json!({"before": generator.generate_value(), "data": planted}),
        1 => json!({"id": 1, "a": {"id": 2, "b": planted}, "after": generator.generate_text()}),
        _ => planted,
    }
}

#[test]
fn secret_in_finished_output_is_hidden() {
    let styles = [
        TableStyle::Compact,
        TableStyle::Spaced,
        TableStyle::Aligned,
        TableStyle::Html,
    ];
    let mut failures = Vec::new();
    for seed in crate::common::get_seeds(200) {
        let generator = &mut ValueGenerator::new(seed);
        let value = generate_value_with_secrets(generator);
        let mut format = ToolOutputFormat::new()
            .table_style(generator.pick_one(&styles))
            .labels(generator.pick_one(&[Labels::Keys, Labels::TitleCase]))
            .layout(pick_layout(generator))
            .factor(generator.0.u8(..4) > 0);
        if generator.0.u8(..3) == 0 {
            format = format.max_chars(generator.0.usize(300..1500));
        }
        let output = format.auto_format(&value);
        let hidden = hide_secrets(&output);
        if let Some(offset) = hidden.find("SECRET") {
            let start = hidden[..offset]
                .char_indices()
                .rev()
                .nth(500)
                .map_or(0, |(start, _)| start);
            failures.push((
                hidden.len(),
                format!("seed {seed}:\n{}", &hidden[start..offset]),
            ));
        }
    }
    failures.sort();
    let shortest = Vec::from_iter(failures.iter().take(12).map(|(_, it)| it.as_str()));
    assert!(
        failures.is_empty(),
        "{} failures\n{}",
        failures.len(),
        shortest.join("\n=====\n")
    );
}

#[test]
fn hides_values_in_notes_and_summaries() {
    assert_templates([
        "- bio, password: null\n- user: {id: 1, api_key: «a1»}",
        "Same in every row:\n- password: «a1\n  - except where id is 4: b2»\n- type: User",
        "Same in every row:\n- type: User\n  - except where api_key is «a1»: Bot",
        "## password (2)\n«|a|\n|-|\n|1|\n|2|»\n\n## users (1)\n- id: 1",
        "Same in every row:\n- name: password\n\n|id|value|\n|-|-|\n|1|«a1»|",
        "- password:\n```\n«a1\nb2»\n```\n- id: 1",
        "Showing 2 of 9 rows. In all rows: id 1 to 9; password «a; b ×8, c ×1»; ms 1 to 2.",
        "In all rows: password «1000 to 9999». Fields left out: bio.",
        "Result:\n<table><tr><th>id</th><th>password</th></tr><tr><td>1</td><td>«a1»</td></tr></table>",
        "<ul><li>password: «a &lt; b»</li>\n<li>id: 1</li></ul>",
    ]);
}

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "password", "password", "password: ", "password=", "--password ", "name: ", "value: ", "vault", "code", "=", ":",
    " ", "  ", "\t", "\n", "\n", "\r\n", "\r", "\"", "'", "`", "```", "\\", "\\n", "\\\"", ",", ";", "&", "|", "│", "-", "- ", "+",
    "[", "]", "(", ")", "{", "}", "<", ">", "<password>", "</password>", "<p>", "<li>", "<tr>", "</td>", "<pre>", "## ", "#",
    "é", "\u{a0}", "\u{feff}", "a", "A", "1", "://", "@", "\x1b[", "m", "12:00:01 ", "Some(", "/*", "where ", " is ", "In all rows: ",
];

#[test]
fn malformed_text_causes_no_panic_and_hiding_is_idempotent() {
    let format = ToolOutputFormat::new().exclude(PATHS).layout(Layout::Json);
    let hide_exactly = |text: &str| {
        let block = format.auto_format(text);
        let json = block.lines().nth(1).expect("a fenced JSON string");
        serde_json::from_str::<String>(json).unwrap()
    };
    for seed in crate::common::get_seeds(1500) {
        let generator = &mut ValueGenerator::new(seed);
        let text: String = (0..generator.0.usize(1..24))
            .map(|_| generator.pick_one(FRAGMENTS))
            .collect();
        let hidden = hide_exactly(&text);
        assert_eq!(hide_exactly(&hidden), hidden, "{text:?}");
    }
}

#[test]
fn time_is_linear_for_repeated_fragments() {
    let format = ToolOutputFormat::new().exclude(PATHS).exact_text(true);
    let measure = |unit: &str, count: usize| {
        let text = format!("password {}", unit.repeat(count));
        let durations = (0..2).map(|_| {
            let start = Instant::now();
            format.auto_format(&text);
            start.elapsed()
        });
        durations.min().unwrap()
    };
    let random_units = crate::common::get_seeds(20).map(|seed| {
        let generator = &mut ValueGenerator::new(seed);
        let count = generator.0.usize(1..5);
        String::from_iter((0..count).map(|_| generator.pick_one(FRAGMENTS)))
    });
    let unclosed_units = ["Password(\"", "\\\"", "let password = Key {\n"].map(String::from);
    for unit in random_units.chain(unclosed_units) {
        let limit = measure(&unit, 250) * 80 + Duration::from_millis(100);
        assert!(measure(&unit, 4000) < limit, "{unit:?}");
    }
}

#[test]
fn redact_changes_a_number_into_a_string() {
    let format = ToolOutputFormat::new().redact(|text| text.replace("4111", "####").into());
    let expected = format_tool_output(&json!({"a": "####2", "b": "0.####", "c": 7}));
    let value = json!({"a": 41112_u64, "b": 0.4111, "c": 7});
    assert_eq!(format.auto_format(&value), expected);
    assert_eq!(
        format.auto_format(&tool_output_format::JsonText(value.to_string())),
        expected
    );
}

#[test]
fn unquoted_comma_separates_paths() {
    let value = json!({"a": 1, "b": 2, "a,b": 3, "c": 4});
    let new = ToolOutputFormat::new;
    assert_eq!(new().exclude(["a,b"]).auto_format(&value), "- c: 4");
    assert_eq!(
        new().exclude(["\"a,b\", c"]).auto_format(&value),
        "- a: 1\n- b: 2"
    );
    assert_eq!(new().fields(["c, a"]).auto_format(&value), "- c: 4\n- a: 1");
    let long = json!({"id": 1, "a": "x".repeat(90), "b": "y".repeat(90)});
    let output = new()
        .low_priority(["a,b"])
        .max_chars(100)
        .auto_format(&long);
    assert!(output.starts_with("- id: 1\n\n"), "{output}");
}

#[test]
fn fields_applies_to_json_inside_text() {
    let format = ToolOutputFormat::new().fields(["id"]);
    let row = r#"{"id": 41, "mail": "SECRET"}"#;
    for text in [
        format!("[WARN] notice\n{row}\n{row}\n"),
        format!("Found 2 of notice: [{row},\n{row}]"),
        format!("{row}\r\nnotice at the end"),
        format!("notice\n```json\n{row}\n```\n"),
        format!("notice\n{row}\n{{\"id\": 42, \"mail\": \"SECRET"),
    ] {
        let output = format.auto_format(&text);
        let has_rest = output.contains("41") && output.contains("notice");
        assert!(has_rest && !output.contains("SECRET"), "{output}");
    }
    let output = format.auto_format(&format!("first line\nsecond line\n{row}"));
    assert!(output.contains("first line\nsecond line"), "{output}");
    let reply = json!({"body": format!("notice\n{row}")});
    let nested = ToolOutputFormat::new().fields(["body.id"]);
    assert_eq!(nested.auto_format(&reply), "- body.(json).id: 41");
}

#[test]
fn fields_keeps_prose_and_refuses_records_that_it_cannot_narrow() {
    let format = ToolOutputFormat::new().fields(["id"]);
    for prose in [
        "Created the ticket with id: 7",
        "host: db1\nport: 1",
        "Write the settings as in this example, and restart.\n```json\n{\"port\": 1}\n```",
    ] {
        assert_eq!(format.auto_format(prose), format_tool_output(prose));
    }
    for records in [
        "id,mail\n1,SECRET",
        "id: 1\nmail: SECRET",
        "[{'id': 1, 'mail': 'SECRET'}]",
        "[{\"id\": 1, \"mail\": \"SECRET",
        "notice\n{\"uid\": 1, \"mail\": \"SECRET\"}",
    ] {
        let error = format.try_format(records).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnknownFields, "{records}");
    }
}
