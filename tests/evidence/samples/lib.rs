pub fn sign(a: i32) -> i32 {
    if a > 0 {
        1
    } else {
        2
    }
}

pub fn same<T>(a: T) -> T {
    a
}

pub fn unused() {}

#[cfg(test)]
mod tests {
    #[test]
    fn ok() {
        assert_eq!(super::sign(1), super::same(1));
        super::same("a");
    }

    #[test]
    fn bad() {
        assert_eq!(1, 2);
    }
}
