//! Affine transformations of the plane, which take a glyph from its font's space to its place on the
//! page. A matrix has its six numbers in the order in which PDF writes them.

pub type Point = (f64, f64);

#[derive(Clone, Copy)]
pub struct Matrix(pub [f64; 6]);

impl Default for Matrix {
    fn default() -> Self {
        Self::translation(0.0, 0.0)
    }
}

impl Matrix {
    pub fn translation(x: f64, y: f64) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    /// Returns the transformation that applies `self` first and `next` second.
    pub fn then(self, next: Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        let (a, b) = next.transform_vector(a, b);
        let (c, d) = next.transform_vector(c, d);
        let (e, f) = next.transform_point(e, f);
        Self([a, b, c, d, e, f])
    }

    /// Transforms a direction or a distance, which a translation does not change.
    pub fn transform_vector(self, x: f64, y: f64) -> Point {
        let [a, b, c, d, _, _] = self.0;
        (x * a + y * c, x * b + y * d)
    }

    pub fn transform_point(self, x: f64, y: f64) -> Point {
        let [_, _, _, _, e, f] = self.0;
        let (x, y) = self.transform_vector(x, y);
        (x + e, y + f)
    }
}
