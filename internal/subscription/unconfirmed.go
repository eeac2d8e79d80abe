package subscription

// Unconfirmed is the class of an attempt that was answered with 2xx, but whose outputs may have been doubled
// by a retry. The outputs are discarded and the records are delivered again. No attempt is spent.
const Unconfirmed Class = "unconfirmed"
