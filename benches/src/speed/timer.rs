//! Measures with Criterion, and reads its estimates back to compute ratios.

use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use criterion::{Bencher, Criterion};

/// A closure to measure. It discards its result.
pub type Workload<'a> = &'a dyn Fn();

/// Prevents the compiler from optimizing away the computation of `value`.
pub fn consume_value<T>(value: T) {
    black_box(value);
}

pub struct Timer {
    criterion: Criterion,
    run_count: usize,
    /// The number of times that each workload of a comparison is measured.
    pub round_count: usize,
}

fn get_output_directory() -> &'static Path {
    Path::new(concat!(env!("CARGO_TARGET_TMPDIR"), "/criterion"))
}

impl Timer {
    pub fn new() -> Self {
        // Benchmark names are sequence numbers, so estimates from an earlier run would be
        // unrelated.
        _ = std::fs::remove_dir_all(get_output_directory());
        let criterion = Criterion::default()
            .output_directory(get_output_directory())
            .warm_up_time(Duration::from_millis(15))
            .measurement_time(Duration::from_millis(60))
            .sample_size(10)
            .nresamples(1001);
        Self {
            criterion,
            run_count: 0,
            round_count: 6,
        }
    }

    /// Returns the lowest median time of each workload, in nanoseconds. The workloads are measured
    /// round-robin, so that a load spike does not affect only one side of a ratio.
    pub fn measure_all<const N: usize>(&mut self, workloads: [Workload<'_>; N]) -> [f64; N] {
        self.measure_all_with(workloads, |bencher, workload| bencher.iter(workload))
    }

    /// Returns the time of `subject` divided by the time of `baseline`.
    pub fn measure_ratio(&mut self, subject: Workload<'_>, baseline: Workload<'_>) -> f64 {
        let [subject, baseline] = self.measure_all([subject, baseline]);
        subject / baseline
    }

    pub fn measure_all_with<W: Copy, const N: usize>(
        &mut self,
        workloads: [W; N],
        routine: impl Fn(&mut Bencher<'_>, W),
    ) -> [f64; N] {
        let mut min_times = [f64::INFINITY; N];
        for _ in 0..self.round_count {
            for (min_time, workload) in min_times.iter_mut().zip(workloads) {
                *min_time = min_time.min(self.measure_median(|bencher| routine(bencher, workload)));
            }
        }
        min_times
    }

    fn measure_median(&mut self, routine: impl FnMut(&mut Bencher<'_>)) -> f64 {
        self.run_count += 1;
        let name = format!("run-{}", self.run_count);
        self.criterion.bench_function(&name, routine);
        let estimates = std::fs::read(get_output_directory().join(name).join("new/estimates.json"))
            .expect("Criterion wrote estimates.json");
        let estimates: serde_json::Value =
            serde_json::from_slice(&estimates).expect("the data is valid JSON");
        estimates["median"]["point_estimate"]
            .as_f64()
            .expect("estimates.json has a median")
    }
}
