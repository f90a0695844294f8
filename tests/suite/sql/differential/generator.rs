//! Random queries that mean the same in Advantage SQL and in SQLite.
//!
//! Fractions are quarters, so that doubles and decimals agree. No text has a space, since SQLite does not pad.

use fastrand::Rng;

pub const TABLES: [&str; 3] = ["alpha", "beta", "gamma"];
pub const TEXTS: [&str; 10] = ["a", "A", "ab", "aB", "abc", "b", "B_", "b%c", "cab", ""];
const PATTERNS: [&str; 10] = ["a%", "%b", "%b%", "_", "a_", "_b%", "%", "ab", "%a%b", "A%"];
const ESCAPED_PATTERNS: [&str; 3] = ["%!%%", "_!_", "b!%_"];
const COMPARISONS: [&str; 8] = ["=", "=", "=", "<>", "<", "<=", ">", ">="];
/// Stands before, between and after the two spellings of one thing.
const MARK: char = '\u{1}';

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Whole,
    Real,
    Text,
    Date,
}

const COLUMNS: [(&str, Kind); 8] = [
    ("id", Kind::Whole),
    ("n", Kind::Whole),
    ("s", Kind::Whole),
    ("f", Kind::Real),
    ("m", Kind::Real),
    ("c", Kind::Text),
    ("v", Kind::Text),
    ("d", Kind::Date),
];

/// The values that an expression may name.
type Scope = [(String, Kind)];

pub struct Query {
    pub advantage: String,
    pub sqlite: String,
    /// The columns that ORDER BY names, counted from 0.
    pub order: Vec<usize>,
}

pub fn quarter(random: &mut Rng) -> String {
    format!("{:.2}", f64::from(random.i32(-6..10)) / 4.0)
}

pub fn date(random: &mut Rng) -> &'static str {
    ["1999-12-31", "2000-01-01", "2000-02-28", "2000-02-29", "2000-03-01", "2024-07-15"][random.usize(..6)]
}

/// `has_caseless` says whether the tables have the column `k`, which ignores case.
pub fn query(seed: u64, has_caseless: bool) -> Query {
    let mut writer = Writer { random: Rng::with_seed(seed), has_caseless, alias_count: 0 };
    let kinds = writer.kinds();
    let (text, order) = if writer.chance(15) { writer.lookup() } else { writer.query(&kinds, &[], 2, true) };
    let spelled = |skipped| text.split(MARK).enumerate().filter(|(at, _)| at % 3 != skipped).map(|it| it.1).collect();
    Query { advantage: spelled(2), sqlite: spelled(1), order }
}

fn either(advantage: &str, sqlite: &str) -> String {
    format!("{MARK}{advantage}{MARK}{sqlite}{MARK}")
}

fn is_grouped(scope: &Scope) -> bool {
    scope.iter().any(|(name, _)| name == "COUNT(*)")
}

/// Wherever a method takes `nesting`, that is how many levels of queries it may still write.
struct Writer {
    random: Rng,
    has_caseless: bool,
    alias_count: usize,
}

impl Writer {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn sometimes(&mut self, percent: u32, text: &'static str) -> &'static str {
        if self.chance(percent) { text } else { "" }
    }

    fn kind(&mut self) -> Kind {
        self.pick(&[Kind::Whole, Kind::Whole, Kind::Whole, Kind::Real, Kind::Text, Kind::Text, Kind::Date])
    }

    fn kinds(&mut self) -> Vec<Kind> {
        (0..self.random.usize(1..4)).map(|_| self.kind()).collect()
    }

    /// Plain columns of one table, which is what live cursors and indexes of several fields are for.
    fn lookup(&mut self) -> (String, Vec<usize>) {
        let (table, own) = self.table(0);
        let columns = self.pick(&[&[1, 2][..], &[2, 1], &[5, 6], &[7, 5], &[0], &[3], &[4], &[5], &[6], &[1, 0]]);
        let mut conditions = Vec::new();
        for &column in &columns[..self.random.usize(..=columns.len())] {
            let ((name, kind), sign) = (&own[column], self.pick(&COMPARISONS));
            conditions.push(match self.chance(70) {
                true => format!("{name} {sign} {}", self.literal(*kind)),
                false => self.condition(&own[column..=column], 1, 0),
            });
        }
        if conditions.is_empty() || self.chance(20) {
            conditions.push(self.condition(&own, 1, 0));
        }
        let order = columns[self.random.usize(..columns.len())..].to_vec();
        let direction = self.sometimes(35, " DESC");
        let keys = order.iter().map(|&at| format!("{}{}", own[at].0, self.pick(&[direction, direction, " DESC"])));
        let (keys, names) = (Vec::from_iter(keys), Vec::from_iter(own.iter().map(|(name, _)| &**name)));
        let (names, conditions) = (names.join(", "), conditions.join(" AND "));
        (format!("SELECT {names} FROM {table} WHERE {conditions} ORDER BY {}", keys.join(", ")), order)
    }

    /// With TOP every column is sorted, or the rows would be a matter of luck.
    fn query(&mut self, kinds: &[Kind], outer: &Scope, nesting: u32, may_sort: bool) -> (String, Vec<usize>) {
        let is_union = self.chance(12);
        let (mut top, mut limit, mut order) = (String::new(), String::new(), Vec::from_iter(0..kinds.len()));
        self.random.shuffle(&mut order);
        if !is_union && self.chance(15) {
            let (count, skipped) = (self.random.u32(..6), self.pick(&[0, 0, 1, 3]));
            let start = if skipped > 0 { format!("START AT {} ", skipped + 1) } else { String::new() };
            top = either(&format!("TOP {count} {start}"), "");
            limit = either("", &format!(" LIMIT {count} OFFSET {skipped}"));
        } else {
            order.truncate(if may_sort { self.random.usize(..=kinds.len()) } else { 0 });
        }
        let mut text = self.select(&top, kinds, outer, nesting);
        for _ in 0..if is_union { self.random.u32(1..3) } else { 0 } {
            let all = self.sometimes(40, "ALL ");
            text += &format!(" UNION {all}{}", self.select("", kinds, outer, nesting.saturating_sub(1)));
        }
        for (index, column) in order.iter().enumerate() {
            let (start, prefix) = (if index == 0 { " ORDER BY" } else { "," }, self.sometimes(50, "x"));
            text += &format!("{start} {prefix}{}{}", column + 1, self.sometimes(35, " DESC"));
        }
        (text + &limit, order)
    }

    fn select(&mut self, top: &str, kinds: &[Kind], outer: &Scope, nesting: u32) -> String {
        let (mut rest, own) = self.filtered_tables(outer, nesting);
        let (is_grouped, length) = (self.chance(25), rest.len());
        let scope = if is_grouped { self.grouping(&mut rest, &own) } else { [&own[..], &own[..], outer].concat() };
        let mut items = Vec::new();
        for (index, &kind) in kinds.iter().enumerate() {
            let depth = self.pick(&[0, 0, 1, 2]);
            // Without GROUP BY, only an aggregate makes the query a grouped one.
            let item = match is_grouped && index == 0 && rest.len() == length {
                true => self.aggregate(kind, &own),
                false => self.value(kind, &scope, depth, if is_grouped { 0 } else { nesting }),
            };
            items.push(format!("{item} AS x{}", index + 1));
        }
        format!("SELECT {top}{}{} FROM {rest}", self.sometimes(15, "DISTINCT "), items.join(", "))
    }

    /// Adds GROUP BY and HAVING to `text`, and gives the keys and some aggregates.
    fn grouping(&mut self, text: &mut String, own: &Scope) -> Vec<(String, Kind)> {
        let mut scope = Vec::from_iter((0..self.random.u32(..3)).map(|_| match self.pick(own) {
            (name, Kind::Whole) if self.chance(25) => (format!("({name} % 2)"), Kind::Whole),
            (name, Kind::Text) if self.chance(25) => (format!("UPPER({name})"), Kind::Text),
            column => column,
        }));
        let keys = Vec::from_iter(scope.iter().map(|(name, _)| name.clone()));
        scope.push(("COUNT(*)".into(), Kind::Whole));
        for kind in [Kind::Whole, Kind::Real, Kind::Text, Kind::Date] {
            scope.push((self.aggregate(kind, own), kind));
        }
        if !keys.is_empty() {
            *text += &format!(" GROUP BY {}", keys.join(", "));
            if self.chance(40) {
                *text += &format!(" HAVING {}", self.condition(&scope, 1, 0));
            }
        }
        scope
    }

    fn aggregate(&mut self, kind: Kind, own: &Scope) -> String {
        let depth = self.pick(&[0, 0, 1]);
        match (kind, self.random.u32(..4)) {
            (Kind::Whole, 0) => format!("COUNT({}{})", self.sometimes(50, "DISTINCT "), self.pick(own).0),
            (Kind::Whole | Kind::Real, 1 | 2) => format!("SUM({})", self.value(kind, own, depth, 0)),
            (Kind::Real, 0) => format!("SIGN(AVG({} * 1e0) - 0.5)", self.value(kind, own, depth, 0)),
            _ => format!("{}({})", self.pick(&["MIN", "MAX"]), self.value(kind, own, depth, 0)),
        }
    }

    /// What follows FROM, to the end of WHERE.
    fn filtered_tables(&mut self, outer: &Scope, nesting: u32) -> (String, Vec<(String, Kind)>) {
        let count = self.pick(if outer.is_empty() { &[1, 1, 1, 2, 2, 2, 3] } else { &[1, 1, 1, 2][..] });
        let has_comma = count > 1 && self.chance(25);
        let (mut text, mut own) = self.joined_tables(count - usize::from(has_comma), nesting);
        let mut conditions = Vec::new();
        if has_comma {
            let (table, columns) = self.table(nesting);
            text += &format!(", {table}");
            conditions.push(self.link(&own, &columns));
            own.extend(columns);
        }
        if !outer.is_empty() && self.chance(65) {
            conditions.push(self.link(&own, outer));
        }
        if self.chance(55) {
            let depth = self.pick(&[0, 0, 1, 1, 2]);
            conditions.push(self.condition(&[&own[..], &own[..], outer].concat(), depth, nesting));
        }
        if !conditions.is_empty() {
            text += &format!(" WHERE {}", conditions.join(" AND "));
        }
        (text, own)
    }

    fn joined_tables(&mut self, count: usize, nesting: u32) -> (String, Vec<(String, Kind)>) {
        if count == 1 {
            return self.table(nesting);
        }
        let right_count = if count == 3 && self.chance(30) { 2 } else { 1 };
        let (left, left_columns) = self.joined_tables(count - right_count, nesting);
        let (mut right, right_columns) = self.joined_tables(right_count, nesting);
        if right_count > 1 {
            right = [either("", "("), right, either("", ")")].concat();
        }
        let join = self.pick(&["INNER", "INNER", "LEFT", "LEFT OUTER", "RIGHT OUTER", "FULL OUTER"]);
        let mut on = self.link(&left_columns, &right_columns);
        let both = [left_columns, right_columns].concat();
        if self.chance(35) {
            on += &format!(" {} {}", self.pick(&["AND", "AND", "AND", "OR"]), self.condition(&both, 0, 0));
        }
        (format!("{left} {join} JOIN {right} ON {on}"), both)
    }

    fn table(&mut self, nesting: u32) -> (String, Vec<(String, Kind)>) {
        self.alias_count += 1;
        let alias = format!("t{}", self.alias_count);
        if nesting == 0 || !self.chance(12) {
            let columns = COLUMNS.map(|(name, kind)| (format!("{alias}.{name}"), kind));
            return (format!("{} {alias}", self.pick(&TABLES)), columns.into());
        }
        let kinds = [vec![Kind::Whole], self.kinds()].concat();
        let columns = kinds.iter().enumerate().map(|(index, kind)| (format!("{alias}.x{}", index + 1), *kind));
        (format!("({}) {alias}", self.query(&kinds, &[], nesting - 1, false).0), columns.collect())
    }

    /// A comparison of a column of each side.
    fn link(&mut self, left: &Scope, right: &Scope) -> String {
        let (name, kind) = self.pick(left);
        let kind = if kind == Kind::Real && self.chance(30) { Kind::Whole } else { kind };
        let sign = if self.chance(70) { "=" } else { self.pick(&COMPARISONS) };
        format!("{name} {sign} {}", self.name(kind, right))
    }

    fn name(&mut self, kind: Kind, scope: &Scope) -> String {
        let names = Vec::from_iter(scope.iter().filter(|it| it.1 == kind).map(|it| &it.0));
        if names.is_empty() { self.literal(kind) } else { self.pick(&names).clone() }
    }

    fn literal(&mut self, kind: Kind) -> String {
        match kind {
            Kind::Whole => self.random.i32(-2..6).to_string(),
            Kind::Real => quarter(&mut self.random),
            Kind::Text => format!("'{}'", self.pick(&TEXTS)),
            Kind::Date => format!("{}'{}'{}", either("{d ", ""), date(&mut self.random), either("}", "")),
        }
    }

    fn value(&mut self, kind: Kind, scope: &Scope, depth: u32, nesting: u32) -> String {
        if depth == 0 {
            return if self.chance(88) { self.name(kind, scope) } else { self.literal(kind) };
        }
        let (depth, choice) = (depth - 1, self.random.u32(..12));
        let operand = |writer: &mut Self, kind| writer.value(kind, scope, depth, nesting);
        let first = operand(self, kind);
        match (kind, choice) {
            (_, 0) => {
                let otherwise = if self.chance(70) { format!(" ELSE {}", operand(self, kind)) } else { String::new() };
                format!("CASE WHEN {} THEN {first}{otherwise} END", self.condition(scope, depth, nesting))
            }
            (_, 1) => {
                let (tested, other) = (self.kind(), operand(self, kind));
                let (value, one, two) = (operand(self, tested), self.literal(tested), operand(self, tested));
                format!("CASE {value} WHEN {one} THEN {first} WHEN {two} THEN NULL ELSE {other} END")
            }
            (_, 2) => format!("{}({first}, {})", self.pick(&["COALESCE", "IFNULL"]), operand(self, kind)),
            (_, 3) => format!("IIF({}, {first}, {})", self.condition(scope, depth, 0), operand(self, kind)),
            (_, 4 | 5) if nesting > 0 => self.scalar_query(kind, scope, nesting - 1),
            (Kind::Whole, 6) => format!("({first} {} {})", self.pick(&["/", "%"]), self.pick(&[2, 3, -2])),
            (Kind::Whole, 7) => format!("LENGTH({})", operand(self, Kind::Text)),
            (Kind::Whole, 8) => {
                let (start, end) = (either("MONTH(", "(strftime('%m', "), either(")", ") + 0)"));
                format!("{start}{}{end}", operand(self, Kind::Date))
            }
            (Kind::Whole | Kind::Real, 9) => format!("{}({first})", self.pick(&["ABS", "- "])),
            (Kind::Whole | Kind::Real, 10) => format!("({first} * {})", self.value(Kind::Whole, scope, 0, 0)),
            (Kind::Whole | Kind::Real, _) => format!("({first} {} {})", self.pick(&["+", "-"]), operand(self, kind)),
            (Kind::Text, 6 | 7) => format!("{}({first})", self.pick(&["UPPER", "LOWER"])),
            (Kind::Text, 8) => format!("SUBSTRING({first}, {}, {})", self.random.u32(1..3), self.random.u32(1..3)),
            (Kind::Text, 9) => format!("REPLACE({first}, 'b', '{}')", self.pick(&["", "xy"])),
            (Kind::Text, _) => format!("(RTRIM({first}) {} {})", either("+", "||"), operand(self, kind)),
            (Kind::Date, _) => {
                let days = self.value(Kind::Whole, scope, 0, 0);
                format!("{}({first}{} {days}{})", either("", "date"), either(" +", ","), either("", " || ' days'"))
            }
        }
    }

    fn scalar_query(&mut self, kind: Kind, outer: &Scope, nesting: u32) -> String {
        let (tables, own) = self.filtered_tables(outer, nesting);
        if self.chance(70) {
            return format!("(SELECT {} FROM {tables})", self.aggregate(kind, &own));
        }
        let (top, limit) = (either("TOP 1 ", ""), either("", " LIMIT 1"));
        format!(
            "(SELECT {top}{} FROM {tables} ORDER BY 1{}{limit})",
            self.name(kind, &own),
            self.sometimes(50, " DESC")
        )
    }

    fn condition(&mut self, scope: &Scope, depth: u32, nesting: u32) -> String {
        if depth > 0 && self.chance(70) {
            let [left, right] = [(); 2].map(|()| self.condition(scope, depth - 1, nesting));
            return format!("{}({left} {} {right})", self.sometimes(20, "NOT "), self.pick(&["AND", "OR"]));
        }
        let (kind, not, sign) = (self.kind(), self.sometimes(30, "NOT "), self.pick(&COMPARISONS));
        let left = self.value(kind, scope, depth.min(1), nesting);
        let table = scope.iter().find_map(|(name, _)| name.strip_suffix(".id")).filter(|_| !is_grouped(scope));
        match (self.random.u32(..16), table) {
            (0 | 1, _) => format!("{left} IS {not}NULL"),
            (2, _) => format!("{left} {not}BETWEEN {} AND {}", self.literal(kind), self.value(kind, scope, 0, 0)),
            (3, _) => {
                let (one, two, null) =
                    (self.literal(kind), self.value(kind, scope, 0, 0), self.sometimes(15, ", NULL"));
                format!("{left} {not}IN ({one}, {two}{null})")
            }
            (4 | 5, _) => {
                let text = self.value(Kind::Text, scope, depth.min(1), 0);
                match self.chance(20) {
                    true => format!("{text} {not}LIKE '{}' ESCAPE '!'", self.pick(&ESCAPED_PATTERNS)),
                    false => format!("{text} {not}LIKE '{}'", self.pick(&PATTERNS)),
                }
            }
            (6 | 7, _) if nesting > 0 => {
                let outer = if self.chance(50) { scope } else { &[] };
                format!("{left} {not}IN ({})", self.query(&[kind], outer, nesting - 1, false).0)
            }
            (8, _) if nesting > 0 => {
                format!("{not}EXISTS (SELECT * FROM {})", self.filtered_tables(scope, nesting - 1).0)
            }
            (9, Some(table)) if self.has_caseless => format!("{table}.k {sign} {}", self.literal(Kind::Text)),
            (10, Some(table)) => format!("{table}.b {} {}", self.pick(&["=", "<>"]), self.pick(&["TRUE", "FALSE"])),
            (11, _) if kind == Kind::Whole => format!("{left} {sign} {}", self.literal(Kind::Real)),
            (11 | 12, _) => format!("{left} {sign} {}", self.value(kind, scope, depth.min(1), nesting)),
            (14, _) if nesting > 0 => {
                let outer = if self.chance(50) { scope } else { &[] };
                let (word, decisive) = self.pick(&[("ALL", "MIN(r) = 0 THEN 0"), ("ANY", "MAX(r) = 1 THEN 1")]);
                let start = format!(
                    "(SELECT CASE WHEN {decisive} WHEN COUNT(*) = COUNT(r) THEN {} END FROM (SELECT ",
                    word == "ALL"
                );
                let (start, middle, end) = (either("", &start), either(word, "x1 AS r FROM"), either("", "))"));
                format!("{start}{left} {sign} {middle} ({}){end}", self.query(&[kind], outer, nesting - 1, false).0)
            }
            (13, _) => format!("{} {sign} {left}", self.literal(kind)),
            _ => format!("{left} {sign} {}", self.literal(kind)),
        }
    }
}
