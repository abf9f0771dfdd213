interface Parcel {
  status: string;
  location: string;
}

/** It rejects if the carrier cannot say where the parcel is. */
export type Carrier = (trackingNumber: string, signal: AbortSignal) => Promise<Parcel>;

export const carrierAt =
  (base: URL): Carrier =>
  async (number, signal) => {
    const url = new URL(`parcels?${new URLSearchParams({ number })}`, base);
    const response = await fetch(url, { signal });

    const { status, location } = (await response.json()) as Partial<Parcel>;
    if (!response.ok || !status || !location) throw new Error(`HTTP ${response.status}, no parcel`);
    return { status, location };
  };
