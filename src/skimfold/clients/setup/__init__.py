"""Plans what install, uninstall, wrap and unwrap change for one client."""
