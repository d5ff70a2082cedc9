//! A list item's number in the format that its list names. Formats not known here are written in digits.

pub fn numeral(number: i64, format: &str) -> String {
    let is_spellable = (1..4000).contains(&number);
    match format {
        "none" => String::new(),
        "lowerLetter" if is_spellable => letters(number, b'a'),
        "upperLetter" if is_spellable => letters(number, b'A'),
        "lowerRoman" if is_spellable => roman(number).to_ascii_lowercase(),
        "upperRoman" if is_spellable => roman(number),
        "decimalZero" => format!("{number:02}"),
        "ordinal" => match (number % 100, number % 10) {
            (11..=13, _) | (_, ..=0 | 4..) => format!("{number}th"),
            (_, last) => format!("{number}{}", ["st", "nd", "rd"][last as usize - 1]),
        },
        _ => number.to_string(),
    }
}

/// After z come aa, bb, cc.
fn letters(number: i64, first: u8) -> String {
    std::iter::repeat_n(
        char::from(first + ((number - 1) % 26) as u8),
        (number as usize - 1) / 26 + 1,
    )
    .collect()
}

fn roman(mut number: i64) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let mut text = String::new();
    for (value, sign) in values
        .into_iter()
        .zip("M CM D CD C XC L XL X IX V IV I".split(' '))
    {
        text.push_str(&sign.repeat((number / value) as usize));
        number %= value;
    }
    text
}
