"""Gates for CI: a judge or a model held to bounds, by the unfavourable end of each interval."""
