from fermsense.cli import main

main()
