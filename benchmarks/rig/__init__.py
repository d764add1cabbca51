"""What the measuring scripts share: traffic, a scripted model, the proxies under test and a client. Linux only."""
