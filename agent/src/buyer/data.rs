//! What a result's data can be.

use adcp::Model;
use adcp_runtime::__private::ValueRef;

/// The data of a [`TaskResult`](crate::TaskResult): any [`Model`], or the
/// `fallback::Response` of a call that may fall back. It is sealed.
pub trait TaskData: Readable {}

impl<T: Readable> TaskData for T {}

/// It is public only in name, which seals [`TaskData`].
pub trait Readable: Sized {
    /// `is_view` says that the data is an older tool's response.
    fn read_data(data: ValueRef, is_view: bool) -> Result<Self, adcp::Error>;

    fn write_data(&self) -> Result<String, adcp::Error>;
}

impl<T: Model> Readable for T {
    fn read_data(data: ValueRef, _: bool) -> Result<Self, adcp::Error> {
        data.read()
    }

    fn write_data(&self) -> Result<String, adcp::Error> {
        self.to_json()
    }
}
