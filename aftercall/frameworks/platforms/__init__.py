"""Hosted platforms, one module each: how its calls are read, signed and listed. docs/platforms.md describes them."""

from aftercall.frameworks.platforms import elevenlabs, retell, vapi

PLATFORMS = {platform.name: platform for platform in (vapi.PLATFORM, retell.PLATFORM, elevenlabs.PLATFORM)}
