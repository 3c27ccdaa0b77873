use adcp_runtime::Converted;

include!(env!("MODELS"));

fn main() {
    let (older, newer) = (v8_0::PlantRequest::new(), v8_1::PlantRequest::new());

    // The right pairs draw no error.
    let _: Converted<v8_0::PlantRequest> = downgrade(&newer).unwrap();
    let _: Converted<v8_1::PlantRequest> = upgrade(&older).unwrap();

    // Another tool, and another direction.
    let _: Converted<v8_0::WaterRequest> = downgrade(&newer).unwrap();
    let _: Converted<v8_1::PlantResponse> = upgrade(&older).unwrap();

    // The wrong way.
    let _: Converted<v8_0::PlantRequest> = upgrade(&newer).unwrap();
    let _: Converted<v8_1::PlantRequest> = downgrade(&older).unwrap();
}
