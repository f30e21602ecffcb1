// Participants can read this file, so give a public key, never a lab's secret one.
export const service = { url: "http://127.0.0.1:8000", key: "", timeout: 10 };
