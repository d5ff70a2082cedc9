//! A transformation of the plane, in the order in which PDF writes one.

pub type Point = (f64, f64);

#[derive(Clone, Copy)]
pub struct Matrix(pub [f64; 6]);

impl Default for Matrix {
    fn default() -> Self {
        Self::shift(0.0, 0.0)
    }
}

impl Matrix {
    pub fn shift(x: f64, y: f64) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    pub fn then(self, next: Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        let ((a, b), (c, d), (e, f)) = (next.vector(a, b), next.vector(c, d), next.point(e, f));
        Self([a, b, c, d, e, f])
    }

    pub fn vector(self, x: f64, y: f64) -> Point {
        (x * self.0[0] + y * self.0[2], x * self.0[1] + y * self.0[3])
    }

    pub fn point(self, x: f64, y: f64) -> Point {
        let (x, y) = self.vector(x, y);
        (x + self.0[4], y + self.0[5])
    }
}
