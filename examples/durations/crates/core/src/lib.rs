//! Reads and writes durations such as `1h30m`.

/// The largest whole number that JavaScript holds exactly.
const LONGEST: u64 = (1 << 53) - 1;

const UNITS: &[(&str, u64)] = &[
    ("d", 86_400_000),
    ("h", 3_600_000),
    ("m", 60_000),
    ("s", 1_000),
    ("ms", 1),
];

/// The milliseconds in `text`, whose units go from large to small.
pub fn parse(text: &str) -> Result<u64, &'static str> {
    let mut rest = text.trim_matches([' ', '\r', '\n']);
    let mut units = UNITS.iter();
    let mut total: u64 = 0;
    loop {
        let (digits, after) = split(rest, char::is_ascii_digit);
        let (name, after) = split(after, char::is_ascii_lowercase);
        let count: u64 = digits.parse().or(Err("not a duration"))?;
        let (_, size) = units.find(|unit| unit.0 == name).ok_or("not a duration")?;
        total = total.saturating_add(count.saturating_mul(*size));
        if total > LONGEST {
            return Err("too long");
        }
        if after.is_empty() {
            return Ok(total);
        }
        rest = after;
    }
}

/// The text that `parse` reads as `millis`, in the largest units.
pub fn spell(mut millis: u64) -> String {
    let mut text = String::new();
    for (name, size) in UNITS {
        if millis >= *size {
            text += &format!("{}{name}", millis / size);
            millis %= size;
        }
    }
    if text.is_empty() {
        text += "0s";
    }
    text
}

fn split(text: &str, wanted: fn(&char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(&c)).unwrap_or(text.len()))
}
