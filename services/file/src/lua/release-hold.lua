-- Ends what hold-contents.lua began. Safe to repeat.
--
-- input    id

-- @include ./holds.lua

release_holds(key('hold', input.id))
