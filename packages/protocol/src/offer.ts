/** A smaller content is always stored. That takes under a second, and a later push can use the stored copy. */
export const smallestOfferBytes = 32 * 1024 * 1024;

/** How often a sender renews its offer while it uploads. After three of these, it counts as gone. */
export const offerRenewalMs = 5000;
