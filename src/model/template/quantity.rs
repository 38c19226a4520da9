//! Kubernetes resource quantities, as far as comparing and showing them.

/// The quantity in billionths, rounded up as Kubernetes rounds it. `None` if it is no quantity, or absurdly large.
pub fn nanos(text: &str) -> Option<i128> {
    let (sign, text) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;

    let (twos, tens) = powers(suffix)?;
    let value = digits.checked_mul(1 << twos)?;
    let tens = i64::from(tens) + 9 - i64::try_from(fraction.len()).ok()?;
    let scale = 10u128.checked_pow(u32::try_from(tens.unsigned_abs()).ok()?)?;
    let nanos = if tens >= 0 { value.checked_mul(scale)? } else { value.div_ceil(scale) };
    Some(sign * i128::try_from(nanos).ok()?)
}

/// An amount in billionths, in the unit that people use for this resource.
pub fn shown(resource: &str, nanos: i128) -> String {
    const ONE: i128 = 1_000_000_000;
    let whole = nanos / ONE;
    if !["memory", "storage", "hugepages"].iter().any(|bytes| resource.contains(bytes)) {
        return if nanos % ONE == 0 { whole.to_string() } else { format!("{}m", nanos / 1_000_000) };
    }
    match [(40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")].into_iter().find(|(bits, _)| whole >> bits > 0) {
        Some((bits, unit)) if whole % (1 << bits) == 0 => format!("{}{unit}", whole >> bits),
        Some((bits, unit)) => format!("{}.{}{unit}", whole >> bits, ((whole * 10) >> bits) % 10),
        None => whole.to_string(),
    }
}

/// The powers of two and ten that a suffix stands for.
fn powers(suffix: &str) -> Option<(u32, i32)> {
    let binary = (1..).zip(["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).find(|(_, name)| *name == suffix);
    let decimal = (-3..).zip(["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).find(|(_, name)| *name == suffix);
    match (binary, decimal) {
        (Some((step, _)), _) => Some((step * 10, 0)),
        (_, Some((step, _))) => Some((0, step * 3)),
        _ => Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

#[cfg(test)]
mod tests {
    use super::{nanos, shown};

    #[test]
    fn amounts_are_shown_in_the_usual_units() {
        let all = [("cpu", "1.5"), ("cpu", "4000m"), ("memory", "7168Mi"), ("requests.memory", "24578788Ki")];
        assert_eq!(all.map(|(resource, it)| shown(resource, nanos(it).unwrap())), ["1500m", "4", "7Gi", "23.4Gi"]);
    }

    #[test]
    fn spellings_of_one_amount_agree() {
        let groups: [(&[&str], i128); 5] = [
            (&["1Gi", "1024Mi", "1073741824", "1073741824000m", "+1.0Gi"], 1_073_741_824_000_000_000),
            (&["500m", "0.5", ".5", "5e-1", "500000u"], 500_000_000),
            (&["1k", "1e3", "1E3", "1000."], 1_000_000_000_000),
            (&["1n", "0.1n"], 1),
            (&["1E", "1e18"], 10i128.pow(27)),
        ];
        for (spellings, amount) in groups {
            for text in spellings {
                assert_eq!(nanos(text), Some(amount), "{text}");
            }
        }
    }

    #[test]
    fn other_text_is_no_quantity() {
        for text in ["", ".", "Gi", "1gi", "1K", "1.2.3", "1e", "1e99999999999", "9e99", "--1", "1 Gi", "１"] {
            assert_eq!(nanos(text), None, "{text}");
        }
    }
}
